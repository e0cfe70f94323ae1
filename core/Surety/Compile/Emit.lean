module

public import Surety.Compile.Schedule

/-!
Turns a graph into instructions, last first, so that each jump's distance is known when it is
written. A jump enters its target after any load or mask whose result is already in the
accumulator. A target beyond a conditional jump's 255 instructions is reached through a stepping
stone, a `ja` or a copy of a `ret`, which earlier jumps then share.
-/

@[expose] public section

namespace Surety.Compile

open Bpf

/-- The end of a filter. A position is the number of instructions from there to the end. -/
structure Emitter where
  /-- The instructions so far. -/
  code : Program := []
  /-- How many they are. -/
  size : Nat := 0
  /-- The nearest position of each entry. -/
  positions : Std.HashMap Label Nat := {}

/-- The second operand of a test's jump. -/
def Half.source : Half → Source
  | constant k => .k k
  | word _ => .x

namespace Emitter

/-- Puts instructions in front, and notes that `label` starts there. -/
def prepend (emitter : Emitter) (instructions : Program) (label : Label) : Emitter :=
  let size := emitter.size + instructions.length
  { code := instructions ++ emitter.code, size, positions := emitter.positions.insert label size }

/-- Brings `label`, which is at `position`, within `limit` instructions of the front. -/
def reach (emitter : Emitter) (graph : Graph) (label : Label) (position limit : Nat) :
    Nat × Emitter :=
  let distance := emitter.size - position
  if distance ≤ limit then (position, emitter)
  else
    let stone := match graph[label.1]? with
      | some (.ret code) => .ret code
      | _ => .jump distance.toUInt32
    (emitter.size + 1, emitter.prepend [stone] label)

/-- Writes the jump of node `id`, whose sides are at the given labels and positions. -/
def jump (emitter : Emitter) (graph : Graph) (id : NodeId) (test : Test) (yes no : Label)
    (yesAt noAt : Nat) : Emitter :=
  -- One short of 255, since the other side's stone may come in between.
  let (yesAt, emitter) := emitter.reach graph yes yesAt 254
  let (noAt, emitter) := emitter.reach graph no noAt 255
  let skip (position : Nat) := (emitter.size - position).toUInt8
  emitter.prepend [.branch test.comparison test.right.source (skip yesAt) (skip noAt)]
    (id, .compare)

/-- Writes what comes before the jump of node `id`, back to `entry`. -/
def operands (emitter : Emitter) (id : NodeId) (test : Test) : (entry : Entry) → Emitter
  | .compare => emitter
  | .mask => emitter.prepend test.left.masking (id, .mask)
  | .load => (emitter.prepend test.left.masking (id, .mask)).prepend test.loading (id, .load)

/-- The length past which nothing more is written, so that every `ja` fits its 32 bits. -/
def capacity : Nat := 2 ^ 31

/-- Writes a node from an entry on, if what it leads to is written. -/
def place (graph : Graph) (emitter : Emitter) : Label → Emitter
  | (id, entry) =>
    if capacity < emitter.size then emitter
    else
      match graph[id]? with
      | none => emitter
      | some (.ret code) => emitter.prepend [.ret code] (id, .load)
      | some (.branch test yes no) =>
        let yes := (yes, graph.entry test.left yes)
        let no := (no, graph.entry test.left no)
        match emitter.positions[yes]?, emitter.positions[no]? with
        | some yesAt, some noAt =>
          (emitter.jump graph id test yes no yesAt noAt).operands id test entry
        | _, _ => emitter

end Emitter

/-- The filter that starts at `root`, or `none` if the schedule misses something that it needs. -/
def emit (graph : Graph) (root : NodeId) (schedule : List Label) : Option Program :=
  let emitter := schedule.foldl (Emitter.place graph) {}
  if Emitter.capacity < emitter.size then none
  else
    emitter.positions[(root, Entry.load)]?.map fun position =>
      (emitter.reach graph (root, .load) position 0).2.code

end Surety.Compile
