# The input u, held for dt seconds, took the plant from x at this episode and step to x_next.
# If the plant has signals, their values follow the input in u.
std_msgs/Header header
uint32 episode
uint64 step
float64 dt
float64[] x
float64[] u
float64[] x_next
