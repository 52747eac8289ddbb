g3 1 1 0	# problem hinge_primal
 7 5 1 0 0 	# vars, constraints, objectives, ranges, eqns
 0 1 0 0 0 0	# nonlinear constrs, objs; ccons: lin, nonlin, nd, nzlb
 0 0	# network constraints: nonlinear, linear
 0 6 0 	# nonlinear vars in constraints, objectives, both
 0 0 0 1	# linear network variables; functions; arith, flags
 0 0 0 0 0 	# discrete variables: binary, integer, nonlinear (b,c,o)
 15 6 	# nonzeros in Jacobian, obj. gradient
 9 5	# max name lengths: constraints, variables
 0 0 0 0 0	# common exprs: b,c,o,c1,o1
C0	#margin[0]
n0
C1	#margin[1]
n0
C2	#margin[2]
n0
C3	#margin[3]
n0
C4	#margin[4]
n0
O0 0	#objective
o54	# sumlist
6	# (n)
o5	#^
v0	#xi[0]
n3.0
o5	#^
v1	#xi[1]
n3.0
o5	#^
v2	#xi[2]
n3.0
o5	#^
v3	#xi[3]
n3.0
o5	#^
v4	#xi[4]
n3.0
o2	#*
n0.5
o5	#^
v5	#w[0]
n2
x7	# initial guess
0 0.0	#xi[0]
1 0.0	#xi[1]
2 0.0	#xi[2]
3 0.0	#xi[3]
4 0.0	#xi[4]
5 0.0	#w[0]
6 0.0	#b
r	#5 ranges (rhs's)
2 1.0	#margin[0]
2 1.0	#margin[1]
2 1.0	#margin[2]
2 1.0	#margin[3]
2 1.0	#margin[4]
b	#7 bounds (on variables)
2 0	#xi[0]
2 0	#xi[1]
2 0	#xi[2]
2 0	#xi[3]
2 0	#xi[4]
3	#w[0]
3	#b
k6	#intermediate Jacobian column lengths
1
2
3
4
5
10
J0 3	#margin[0]
0 1
5 2.0
6 -1.0
J1 3	#margin[1]
1 1
5 1.0
6 -1.0
J2 3	#margin[2]
2 1
5 1
6 1
J3 3	#margin[3]
3 1
5 2.0
6 1
J4 3	#margin[4]
4 1
5 -20.0
6 -1.0
G0 6	#objective
0 0
1 0
2 0
3 0
4 0
5 0
