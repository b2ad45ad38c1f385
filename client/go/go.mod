module delayq

go 1.19
