module rates

go 1.19

require delayq v0.0.0

replace delayq => ../../../client/go
