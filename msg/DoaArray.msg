# The directions heard in one stretch of audio. Silence gives an empty array.

std_msgs/Header header               # capture time of the END of the stretch, and the array's frame
builtin_interfaces/Duration duration # s and ns: the length of the stretch
Doa[] doas
