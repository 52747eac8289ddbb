\* Source Pyomo model name=epsilon_insensitive_dual *\

max 
objective:
-0.1 alpha(0)
+1.4 alpha(1)
+1.9 alpha(2)
-0.1 alpha_star(0)
-1.6 alpha_star(1)
-2.1 alpha_star(2)
+ [
-1.0 w(0)^2
] / 2

s.t.

c_e_stationary_w(0)_:
-1 alpha(1)
-2.0 alpha(2)
+1.0 alpha_star(1)
+2.0 alpha_star(2)
+1 w(0)
= 0

c_e_stationary_b_:
+1 alpha(0)
+1 alpha(1)
+1 alpha(2)
-1.0 alpha_star(0)
-1.0 alpha_star(1)
-1.0 alpha_star(2)
= 0.0

bounds
   0 <= alpha(0) <= 1.0
   0 <= alpha(1) <= 1.0
   0 <= alpha(2) <= 1.0
   0 <= alpha_star(0) <= 1.0
   0 <= alpha_star(1) <= 1.0
   0 <= alpha_star(2) <= 1.0
   -inf <= w(0) <= +inf
end
