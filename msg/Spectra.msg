# Consecutive frames of a short-time Fourier transform, one for each microphone.
# Samples are counted at 16 kHz, whatever the audio's own rate.

std_msgs/Header header  # capture time of first_sample, and the array's frame
uint32 frame            # samples in a frame; bin k is at k * 16000 / frame Hz
uint32 hop              # samples from one frame to the next
uint64 first_sample     # samples from the stream's start to the start of the first frame's newest hop
uint32 first_bin        # index of the lowest bin sent
uint32 bins             # count of bins sent
uint32 mics             # count of microphones, in the array's order

# (frames, mics, bins, 2) in row-major order: real and imaginary parts, re full scale.
# The powers of a frame's bins add up to the mean square of the sound in that band.
float32[] values
