/** The server's posing kernel, loaded. `tickroom/animation/building.py` writes what is read here. */

const FORMAT = 1;
const ARGUMENTS_AT = 32;
const IMAGE_AT = 1024;
const PAGE = 65_536;
const MAX_TAPE_BYTES = 1024;

/** Numbers for each bone in a pose: position, rotation, scale. */
export const STRIDE = 10;

export interface RigLayout {
  readonly at: Readonly<Record<"rig" | "tape" | "pose", number>>;
  /** Parents come first. `node` is the bone's number in the glTF file. */
  readonly bones: readonly (readonly [name: string, node: number, parent: number])[];
  readonly scale: number;
  /** From the entity's `pos` up to the model's origin. */
  readonly lift: number;
}

export interface PoserLayout {
  readonly format: number;
  readonly rigs: Readonly<Record<string, RigLayout>>;
}

export class Poser {
  readonly rigs: ReadonlyMap<string, RigLayout>;
  readonly #poseAll: () => void;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #poses = new Map<RigLayout, Float64Array>();

  static async load(wasm: BufferSource, layout: PoserLayout, image: Uint8Array): Promise<Poser> {
    if (layout.format !== FORMAT) {
      throw new Error(`the build has animation format ${layout.format}, and this viewer runs ${FORMAT}`);
    }
    return new Poser((await WebAssembly.instantiate(wasm)).instance.exports, layout, image);
  }

  private constructor(exports: WebAssembly.Exports, layout: PoserLayout, image: Uint8Array) {
    const memory = exports.memory as WebAssembly.Memory;
    memory.grow(Math.ceil((IMAGE_AT + image.length) / PAGE) - 1);
    this.#bytes = new Uint8Array(memory.buffer);
    this.#bytes.set(image, IMAGE_AT);
    this.#view = new DataView(memory.buffer);
    this.#poseAll = exports.pose_all as () => void;
    this.rigs = new Map(Object.entries(layout.rigs));
    for (const rig of this.rigs.values()) {
      this.#poses.set(rig, new Float64Array(memory.buffer, rig.at.pose, STRIDE * rig.bones.length));
    }
  }

  /** Each bone in its parent's frame. The next call overwrites it. */
  pose(rig: RigLayout, tape: Uint8Array, tick: number): Float64Array {
    if (tape.length > MAX_TAPE_BYTES) throw new RangeError("An animation's state is too long.");
    this.#bytes.set(tape, rig.at.tape);
    this.#view.setFloat64(ARGUMENTS_AT + 16, tick, true);
    this.#setInt(ARGUMENTS_AT, rig.at.rig);
    this.#setInt(ARGUMENTS_AT + 8, tape.length);
    this.#poseAll();
    return this.#poses.get(rig)!;
  }

  #setInt(address: number, value: number): void {
    this.#view.setUint32(address, value, true);
    this.#view.setUint32(address + 4, 0, true);
  }
}
