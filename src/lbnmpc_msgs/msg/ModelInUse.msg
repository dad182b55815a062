# The controller's model, for nodes that may share no disk with it. The version counts swaps from 0.
uint32 version
string path
uint8[] content  # a model file
