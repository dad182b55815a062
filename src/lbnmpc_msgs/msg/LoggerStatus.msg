string bag
uint64 states       # received
uint64 transitions  # published
uint32 listeners    # subscribers to the transitions
string error        # why the bag is no longer written; empty while it is
