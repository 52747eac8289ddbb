\* Source Pyomo model name=huber_primal *\

min 
objective:
+1 xi_linear(0)
+1 xi_linear(1)
+1 xi_linear(2)
+ [
+1.0 xi(0)^2
+1.0 xi(1)^2
+1.0 xi(2)^2
+1.0 w(0)^2
] / 2

s.t.

c_l_not_below(0)_:
+1 xi(0)
+1 xi_linear(0)
+1 b
>= 0.0

c_l_not_below(1)_:
+1 xi(1)
+1 xi_linear(1)
+1 w(0)
+1 b
>= 1.5

c_l_not_below(2)_:
+1 xi(2)
+1 xi_linear(2)
+2.0 w(0)
+1 b
>= 2.0

c_l_not_above(0)_:
+1 xi(0)
+1 xi_linear(0)
-1.0 b
>= -0.0

c_l_not_above(1)_:
+1 xi(1)
+1 xi_linear(1)
-1.0 w(0)
-1.0 b
>= -1.5

c_l_not_above(2)_:
+1 xi(2)
+1 xi_linear(2)
-2.0 w(0)
-1.0 b
>= -2.0

bounds
   0 <= xi(0) <= +inf
   0 <= xi(1) <= +inf
   0 <= xi(2) <= +inf
   0 <= xi_linear(0) <= +inf
   0 <= xi_linear(1) <= +inf
   0 <= xi_linear(2) <= +inf
   -inf <= w(0) <= +inf
   -inf <= b <= +inf
end
