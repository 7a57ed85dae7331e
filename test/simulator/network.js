/**
 * Carries a message to an object and its answer back, or gives undefined. A sender that is told of a failure knows
 * that the message will not arrive later, unless it `mayLinger`.
 */
export function transmit(world, object, method, message, mayLinger = false) {
  const { clock, faults, random } = world;
  const hop = (callback) =>
    clock.after(faults.strikes('slow message', object.name) ? random.below(5_000) : random.below(3), callback);
  return new Promise((resolve) => {
    const fail = () => hop(() => resolve(undefined));
    if (clock.now < object.unreachableUntil || faults.strikes('lost request', object.name)) fail();
    else if (mayLinger && faults.strikes('message that outlives its sender', object.name)) {
      clock.after(random.below(8_000), () => object.receive(method, message, () => {}));
      fail();
    } else {
      const respond = (answer) => (faults.strikes('lost response', object.name) ? fail() : hop(() => resolve(answer)));
      hop(() => object.receive(method, message, respond));
    }
  });
}
