\* Source Pyomo model name=ramp_indicator *\

min 
objective:
+2.0 z(0)
+2.0 z(1)
+2.0 z(2)
+2.0 z(3)
+2.0 z(4)
+1 xi(0)
+1 xi(1)
+1 xi(2)
+1 xi(3)
+1 xi(4)
+ [
+1.0 w(0)^2
] / 2

s.t.

c_e_either(0)_:
+1 z(0)
+1 kept(0)
= 1

c_e_either(1)_:
+1 z(1)
+1 kept(1)
= 1

c_e_either(2)_:
+1 z(2)
+1 kept(2)
= 1

c_e_either(3)_:
+1 z(3)
+1 kept(3)
= 1

c_e_either(4)_:
+1 z(4)
+1 kept(4)
= 1

c_l_margin(0)_:
+2.0 w(0)
+1 xi(0)
-1.0 b
+1 waived(0)
>= 1.0

c_l_margin(1)_:
+1.0 w(0)
+1 xi(1)
-1.0 b
+1 waived(1)
>= 1.0

c_l_margin(2)_:
+1 w(0)
+1 xi(2)
+1 b
+1 waived(2)
>= 1.0

c_l_margin(3)_:
+2.0 w(0)
+1 xi(3)
+1 b
+1 waived(3)
>= 1.0

c_l_margin(4)_:
-20.0 w(0)
+1 xi(4)
-1.0 b
+1 waived(4)
>= 1.0

c_u_if_kept(0)_:
kept(0) = 1 -> +1 waived(0)
<= 0

c_u_if_kept(1)_:
kept(1) = 1 -> +1 waived(1)
<= 0

c_u_if_kept(2)_:
kept(2) = 1 -> +1 waived(2)
<= 0

c_u_if_kept(3)_:
kept(3) = 1 -> +1 waived(3)
<= 0

c_u_if_kept(4)_:
kept(4) = 1 -> +1 waived(4)
<= 0

bounds
   -inf <= w(0) <= +inf
   0 <= z(0) <= 1
   0 <= z(1) <= 1
   0 <= z(2) <= 1
   0 <= z(3) <= 1
   0 <= z(4) <= 1
   0 <= xi(0) <= 2.0
   0 <= xi(1) <= 2.0
   0 <= xi(2) <= 2.0
   0 <= xi(3) <= 2.0
   0 <= xi(4) <= 2.0
   0 <= kept(0) <= 1
   0 <= kept(1) <= 1
   0 <= kept(2) <= 1
   0 <= kept(3) <= 1
   0 <= kept(4) <= 1
   -inf <= b <= +inf
   0 <= waived(0) <= +inf
   0 <= waived(1) <= +inf
   0 <= waived(2) <= +inf
   0 <= waived(3) <= +inf
   0 <= waived(4) <= +inf
binary
  z(0)
  z(1)
  z(2)
  z(3)
  z(4)
  kept(0)
  kept(1)
  kept(2)
  kept(3)
  kept(4)
SOS

end
