/** A last argument, which may be left out if none of its members is required. */
export type LastArgument<Value> = Record<never, never> extends Value ? [value?: Value] : [value: Value];
