uint64 transitions  # received
bool busy           # training, or about to
uint32 trainings
string message      # the last verdict
string verdict      # all of that, as JSON
