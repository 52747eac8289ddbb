\* Source Pyomo model name=hard_margin_dual *\

max 
objective:
+1 alpha(0)
+1 alpha(1)
+1 alpha(2)
+1 alpha(3)
+ [
-1.0 w(0)^2
] / 2

s.t.

c_e_stationary_w(0)_:
-2.0 alpha(0)
-1.0 alpha(1)
-1 alpha(2)
-2.0 alpha(3)
+1 w(0)
= 0

c_e_stationary_b_:
-1.0 alpha(0)
-1.0 alpha(1)
+1 alpha(2)
+1 alpha(3)
= 0.0

bounds
   0 <= alpha(0) <= +inf
   0 <= alpha(1) <= +inf
   0 <= alpha(2) <= +inf
   0 <= alpha(3) <= +inf
   -inf <= w(0) <= +inf
end
