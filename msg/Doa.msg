# A direction of arrival, in the frame of the DoaArray that holds it (REP-103: x forward, y left, z up).

uint32 id              # stays with a source for as long as it is tracked; 0 for a candidate
float32 azimuth        # rad, counter-clockwise from +x, -pi to pi
float32 elevation      # rad, up from the x-y plane, -pi/2 to pi/2
float32 azimuth_std    # rad, one standard deviation
float32 elevation_std  # rad, one standard deviation
float32 confidence     # probability, 0 to 1, that a sound comes from this direction
float32 support        # expected number of time-frequency zones that came from this direction
float32 level          # dB re full scale
float32 frequency      # Hz; 0 where the direction belongs to no one frequency
