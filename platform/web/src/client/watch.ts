/**
 * The public types of change callbacks. docs/reference/typed-clients.md shows them in use.
 *
 * When a snapshot arrives, every `value` is brought up to date first, and removals are reported before the rest. An
 * element is also removed when its holder is, or when its `onAdd` is stopped. An exception in a callback is reported as
 * uncaught, and the others still run.
 */

type FieldName<Value> = unknown extends Value
  ? string | number
  : Value extends object
    ? Exclude<keyof Value, symbol>
    : never;
type FieldOf<Value, Name> = unknown extends Value
  ? Value
  : Value extends object
    ? Name extends keyof Value
      ? Value[Name] | (number extends keyof Value ? undefined : never) // a dict may lack any key
      : undefined
    : undefined;
type ItemOf<Value> = unknown extends Value
  ? Value
  : Value extends readonly (infer Item)[]
    ? Item
    : Value extends object
      ? Required<Value>[keyof Value]
      : never;
type KeyOf<Value> = unknown extends Value
  ? string | number
  : Value extends readonly unknown[]
    ? number
    : Value extends object
      ? `${Exclude<keyof Value, symbol>}`
      : never;

/** One part of the state, as the server changes it. Each `on…` returns a function that stops listening. */
export interface Watch<Value> {
  /** As it is now, or as it last was if it has been removed. */
  readonly value: Value;
  /** A field of this entity or record, or an entry of this dict. It is undefined for as long as you cannot see it. */
  field<Name extends FieldName<Value>>(name: Name): Watch<FieldOf<Value, Name>>;
  /** Called when the value, or anything inside it, has changed. */
  onChange(listener: (value: Value, before: Value) => void): () => void;
  /**
   * Called for each element of this collection: at once for those that it has, then for each that is added. Stopping it
   * removes them all. `identify` says which elements of a list are the same one, whatever else changes in them.
   */
  onAdd(
    listener: (element: ElementWatch<ItemOf<Value>, KeyOf<Value>>) => void,
    identify?: (value: ItemOf<Value>, index: number) => string | number,
  ): () => void;
  /** Called exactly once, when this or what holds it is removed, or at once if that has already happened. */
  onRemove(listener: () => void): () => void;
}

/** An entity, or an element of a list or a dict. */
export interface ElementWatch<Value, Key = string | number> extends Watch<Value> {
  /** An entity's id, a dict's key, or a list's index. */
  readonly key: Key;
  /** Its place in its collection, from 0. */
  readonly index: number;
  /** Called when its index has changed. */
  onMove(listener: (index: number, before: number) => void): () => void;
}

/** Of a game without types. With any other type here, a typed room could not be passed as an untyped one. */
// oxlint-disable-next-line typescript/no-explicit-any
type Untyped = Watch<any>;

export interface RoomWatch {
  /** The room's own fields. */
  readonly room: Untyped;
  readonly me: Untyped;
  /** The entities that you can see: those of the named classes, or all of them. */
  entities(...kinds: readonly string[]): Untyped;
  /** Removes everything, and follows the room no longer. That also happens when the seat closes. */
  stop(): void;
}
