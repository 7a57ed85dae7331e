holdpoint: 1
x-loop: &loop { again: *loop }
nodes:
  done:
    type: end
    output: *missing
