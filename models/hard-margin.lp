\* Source Pyomo model name=hard_margin_primal *\

min 
objective:
+ [
+1.0 w(0)^2
] / 2

s.t.

c_l_margin(0)_:
+2.0 w(0)
-1.0 b
>= 1.0

c_l_margin(1)_:
+1.0 w(0)
-1.0 b
>= 1.0

c_l_margin(2)_:
+1 w(0)
+1 b
>= 1.0

c_l_margin(3)_:
+2.0 w(0)
+1 b
>= 1.0

bounds
   -inf <= w(0) <= +inf
   -inf <= b <= +inf
end
