\* Source Pyomo model name=squared_hinge_primal *\

min 
objective:
+ [
+2 xi(0)^2
+2 xi(1)^2
+2 xi(2)^2
+2 xi(3)^2
+2 xi(4)^2
+1.0 w(0)^2
] / 2

s.t.

c_l_margin(0)_:
+1 xi(0)
+2.0 w(0)
-1.0 b
>= 1.0

c_l_margin(1)_:
+1 xi(1)
+1.0 w(0)
-1.0 b
>= 1.0

c_l_margin(2)_:
+1 xi(2)
+1 w(0)
+1 b
>= 1.0

c_l_margin(3)_:
+1 xi(3)
+2.0 w(0)
+1 b
>= 1.0

c_l_margin(4)_:
+1 xi(4)
-20.0 w(0)
-1.0 b
>= 1.0

bounds
   0 <= xi(0) <= +inf
   0 <= xi(1) <= +inf
   0 <= xi(2) <= +inf
   0 <= xi(3) <= +inf
   0 <= xi(4) <= +inf
   -inf <= w(0) <= +inf
   -inf <= b <= +inf
end
