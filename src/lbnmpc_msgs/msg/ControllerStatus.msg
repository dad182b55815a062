# How the Command for this episode and step came about.
std_msgs/Header header
uint32 episode
uint64 step
string status  # converged, iterated, deadline, failed or bad_state
string source  # solver, plan or safe
uint32 iterations
float64 solve_time  # seconds
uint32 model_version
uint32 model_points
uint32 plant_changes  # lasting changes that adaptation has noticed since the last swap of model
