const SOURCE = Symbol('source');

/**
 * Makes the function that gives an object fields whose values are made only when they are read. They are its own, so
 * that a user's `{ ...context }` has them. All objects share the getters: V8 keeps a getter that is a closure, and so
 * its whole row, until the next full collection.
 */
export function lazyFields<Source, Fields extends object>(getters: {
  [Name in keyof Fields]: (source: Source) => Fields[Name];
}): <Target extends object>(target: Target, source: Source) => Target & Fields {
  const fields = Object.entries<(source: Source) => unknown>(getters).map(([name, read]) => {
    function get(this: { [SOURCE]: Source }): unknown {
      return read(this[SOURCE]);
    }
    return { name, descriptor: { get, enumerable: true, configurable: true } };
  });
  return <Target extends object>(target: Target, source: Source) => {
    Object.defineProperty(target, SOURCE, { value: source });
    for (const { name, descriptor } of fields) Object.defineProperty(target, name, descriptor);
    return target as Target & Fields;
  };
}
