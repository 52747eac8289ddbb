\* Source Pyomo model name=ramp_regression_big_m *\

min 
objective:
+2.0 z(0)
+2.0 z(1)
+2.0 z(2)
+1 xi(0)
+1 xi(1)
+1 xi(2)
+ [
+1.0 w(0)^2
] / 2

s.t.

c_l_margin(0_0)_:
+4.429824657956844 z(0)
+1 xi(0)
+1 b
>= -0.1

c_l_margin(0_1)_:
+4.429824657956844 z(0)
+1 xi(0)
-1.0 b
>= -0.1

c_l_margin(1_0)_:
+1 w(0)
+4.664912328978422 z(1)
+1 xi(1)
+1 b
>= 1.4

c_l_margin(1_1)_:
-1.0 w(0)
+4.664912328978422 z(1)
+1 xi(1)
-1.0 b
>= -1.6

c_l_margin(2_0)_:
+2.0 w(0)
+6.429824657956843 z(2)
+1 xi(2)
+1 b
>= 1.9

c_l_margin(2_1)_:
-2.0 w(0)
+6.429824657956843 z(2)
+1 xi(2)
-1.0 b
>= -2.1

r_l_implied_w_range(0)_:
+1 w(0)
>= -1.2649123289784217

r_u_implied_w_range(0)_:
+1 w(0)
<= 1.2649123289784217

r_l_implied_b_range_:
+1 b
>= -4.529824657956843

r_u_implied_b_range_:
+1 b
<= 4.529824657956843

bounds
   -inf <= w(0) <= +inf
   0 <= z(0) <= 1
   0 <= z(1) <= 1
   0 <= z(2) <= 1
   0 <= xi(0) <= 2.0
   0 <= xi(1) <= 2.0
   0 <= xi(2) <= 2.0
   -inf <= b <= +inf
binary
  z(0)
  z(1)
  z(2)
end
