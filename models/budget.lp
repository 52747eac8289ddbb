\* Source Pyomo model name=hinge_primal *\

min 
objective:
+ [
+1.0 w(0)^2
] / 2

s.t.

c_l_margin(0)_:
+2.0 w(0)
-1.0 b
+1 xi(0)
>= 1.0

c_l_margin(1)_:
+1.0 w(0)
-1.0 b
+1 xi(1)
>= 1.0

c_l_margin(2)_:
+1 w(0)
+1 b
+1 xi(2)
>= 1.0

c_l_margin(3)_:
+2.0 w(0)
+1 b
+1 xi(3)
>= 1.0

c_l_margin(4)_:
-20.0 w(0)
-1.0 b
+1 xi(4)
>= 1.0

c_u_budget_:
+1 xi(0)
+1 xi(1)
+1 xi(2)
+1 xi(3)
+1 xi(4)
<= 4.0

bounds
   -inf <= w(0) <= +inf
   -inf <= b <= +inf
   0 <= xi(0) <= +inf
   0 <= xi(1) <= +inf
   0 <= xi(2) <= +inf
   0 <= xi(3) <= +inf
   0 <= xi(4) <= +inf
end
