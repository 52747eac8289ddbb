\* Source Pyomo model name=ramp_big_m *\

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
+1 size(0)

s.t.

c_u_size_above(0)_:
-1 size(0)
+1 w(0)
<= 0

c_u_size_below(0)_:
-1 size(0)
-1 w(0)
<= 0

c_l_margin(0)_:
+90.00008799999999 z(0)
+1 xi(0)
+2.0 w(0)
-1.0 b
>= 1.0

c_l_margin(1)_:
+86.00008399999999 z(1)
+1 xi(1)
+1.0 w(0)
-1.0 b
>= 1.0

c_l_margin(2)_:
+78.00007599999999 z(2)
+1 xi(2)
+1 w(0)
+1 b
>= 1.0

c_l_margin(3)_:
+74.00007199999999 z(3)
+1 xi(3)
+2.0 w(0)
+1 b
>= 1.0

c_l_margin(4)_:
+90.00008799999999 z(4)
+1 xi(4)
-20.0 w(0)
-1.0 b
>= 1.0

bounds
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
   0 <= size(0) <= +inf
   -inf <= w(0) <= +inf
   -inf <= b <= +inf
binary
  z(0)
  z(1)
  z(2)
  z(3)
  z(4)
end
