\* Source Pyomo model name=step_big_m *\

min 
objective:
+1 z(0)
+1 z(1)
+1 z(2)
+1 z(3)
+1 z(4)
+ [
+1.0 w(0)^2
] / 2

s.t.

c_l_margin(0)_:
+2.0 w(0)
+40.10515587163307 z(0)
-1.0 b
>= 1

c_l_margin(1)_:
+1.0 w(0)
+38.37310333201339 z(1)
-1.0 b
>= 1

c_l_margin(2)_:
+1 w(0)
+34.90899825277402 z(2)
+1 b
>= 1

c_l_margin(3)_:
+2.0 w(0)
+33.17694571315434 z(3)
+1 b
>= 1

c_l_margin(4)_:
-20.0 w(0)
+40.10515587163307 z(4)
-1.0 b
>= 1

r_l_implied_w_range(0)_:
+1 w(0)
>= -1.7320525396196853

r_u_implied_w_range(0)_:
+1 w(0)
<= 1.7320525396196853

r_l_implied_b_range_:
+1 b
>= -35.641050792393706

r_u_implied_b_range_:
+1 b
<= 35.641050792393706

bounds
   -inf <= w(0) <= +inf
   0 <= z(0) <= 1
   0 <= z(1) <= 1
   0 <= z(2) <= 1
   0 <= z(3) <= 1
   0 <= z(4) <= 1
   -inf <= b <= +inf
binary
  z(0)
  z(1)
  z(2)
  z(3)
  z(4)
end
