# Tunes a convolution once, and links the result into a program: make && ./convolve
WORKLOAD = --task conv2d --shape h=56,w=56,ci=64,co=64,k=3,pad=1 --epilogue bias,relu
TUNING = --time 5

convolve: convolve.c conv.a
	clang -O2 -fopenmp -o $@ convolve.c conv.a

conv.a: autotune.db
	autotune emit $(WORKLOAD) --name conv -o $@

autotune.db:
	autotune $(WORKLOAD) $(TUNING)
