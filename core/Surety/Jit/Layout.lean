module

public import Surety.Jit.Backend
public import Surety.Jit.Ir

/-!
Lays blocks out as bytes, in one pass from the last to the first:

```text
prologue | blocks | exit | jumps to symbols | slow paths
                   <------ hot positions ---0--- cold positions -->
```

Both parts grow away from the origin, so whatever a jump goes to is already in place, and the jump
can take its shortest form at once. A load whose bytes are in the packet's linear part takes no
jump at all.
-/

@[expose] public section

namespace Surety.Jit

/-- A hole for a blinded constant, and the code from there to the next hole. -/
structure Piece where
  /-- The constant's number. -/
  index : Nat
  /-- The bytes that follow, last first. -/
  reversed : ByteArray

/-- A long jump. Earlier jumps to the same target can be short ones to it, if it is then taken. -/
structure Relay where
  /-- When it is taken. -/
  guard : Guard
  /-- Where it goes. -/
  target : Nat
  /-- Where it is. -/
  position : Nat

/-- What stays the same while a filter is laid out. -/
structure Plan where
  /-- The emitters. -/
  backend : Backend
  /-- The length of a blinded constant. -/
  secretSize : Nat
  /-- The hot position of the exit. -/
  exit : Nat
  /-- The exit's code, if it is short and a copy of it works anywhere. -/
  inlineExit : Option (List UInt8)
  /-- The hot position of the jump to the callback. -/
  callback : Nat

/-- The code so far. -/
structure Layout where
  /-- The bytes up to the first hole, last first. -/
  front : ByteArray := .empty
  /-- The rest of the code before the origin. -/
  pieces : List Piece := []
  /-- The hot position of the front. -/
  size : Nat
  /-- The bytes after the origin. -/
  cold : ByteArray := .empty
  /-- Their length. -/
  coldSize : Nat := 0
  /-- Where the code laid out last is entered. If that is not at `size`, a jump is owed. -/
  entry : Nat
  /-- The latest long jumps. -/
  relays : List Relay := []
  /-- The latest returns of constants, and their positions. -/
  returns : List (UInt32 × Nat) := []

/-- How many relays and returns are remembered. Older ones tend to be out of reach. -/
def remembered : Nat := 8

/-- `List.take`, in a form that reuses the list's cells. -/
def latest {α} : Nat → List α → List α
  | count + 1, item :: rest => item :: latest count rest
  | _, _ => []

namespace Layout

variable (plan : Plan)

/-- Puts a hole for a blinded constant in front. -/
def pushHole (index : Nat) (layout : Layout) : Layout :=
  let size := layout.size + plan.secretSize
  { layout with
    front := .emptyWithCapacity 32, pieces := ⟨index, layout.front⟩ :: layout.pieces, size
    entry := size }

/-- Puts bytes in front. -/
def push (bytes : List UInt8) (layout : Layout) : Layout :=
  let size := layout.size + bytes.length
  { layout with front := pushReversed layout.front bytes, size, entry := size }

/-- Puts bytes at the end. -/
def pushCold (bytes : List UInt8) (layout : Layout) : Layout :=
  { layout with cold := pushAll layout.cold bytes, coldSize := layout.coldSize + bytes.length }

/-- Puts a jump to a hot position in front. -/
def directJump (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  layout.push (plan.backend.jump guard (.ahead (layout.size - target)))

/-- `push`, for bytes that `write` puts straight into the buffer. -/
@[inline] def pushWith (write : ByteArray → ByteArray) (layout : Layout) : Layout :=
  let before := layout.front.size
  let front := write layout.front
  let size := layout.size + (front.size - before)
  { layout with front, size, entry := size }

/-- `directJump` as it runs. -/
def writeJump (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  layout.pushWith (plan.backend.pushJump · guard (layout.size - target))

@[csimp] theorem directJump_eq_writeJump : @directJump = @writeJump := by
  funext
  simp [directJump, writeJump, push, pushWith, Backend.pushJump_eq, size_pushReversed]

/-- Like `directJump`, but through a relay if that makes the jump short. -/
def jump (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  if layout.size - target ≤ plan.backend.near then layout.directJump plan guard target
  else
    let size := layout.size
    match layout.relays.find? fun relay =>
      relay.target = target ∧ (relay.guard = guard ∨ relay.guard = .always) ∧
        size - relay.position ≤ plan.backend.near with
    | some relay => layout.directJump plan guard relay.position
    | none =>
      let layout := layout.directJump plan guard target
      { layout with relays := ⟨guard, target, layout.size⟩ :: latest remembered layout.relays }

/-- Makes the front lead to `entry`, so that code can fall into it. -/
def land (layout : Layout) : Layout :=
  if layout.entry = layout.size then layout else layout.jump plan .always layout.entry

/-- Makes `entry` the exit, or a copy of it put in front. -/
def leave (layout : Layout) : Layout :=
  match (if layout.size = plan.exit then none else plan.inlineExit) with
  | some bytes => layout.push bytes
  | none => { layout with entry := plan.exit }

/-- Puts an operation in front. -/
def op (op : Op) (layout : Layout) : Layout := (layout.land plan).push (plan.backend.op op)

/-- `op` as it runs. -/
def writeOp (op : Op) (layout : Layout) : Layout :=
  (layout.land plan).pushWith (plan.backend.pushOp · op)

@[csimp] theorem op_eq_writeOp : @op = @writeOp := by
  funext
  simp [op, writeOp, push, pushWith, Backend.pushOp_eq, size_pushReversed]

/-- Puts a choice between `target` and `entry` in front, falling into whichever comes next. -/
def branch (condition : Condition) (outcome : Bool) (target : Nat) (layout : Layout) : Layout :=
  if target = layout.entry then layout
  else if target = layout.size then layout.jump plan (.when condition !outcome) layout.entry
  else (layout.land plan).jump plan (.when condition outcome) target

/-- Returns a constant, sharing a nearby return of the same one. -/
def ret (value : UInt32) (layout : Layout) : Layout :=
  let size := layout.size
  -- A quarter of a short jump's reach is left for the code in front that will jump there.
  match layout.returns.find? fun (other, position) =>
    other = value ∧ size - position ≤ plan.backend.near / 4 * 3 with
  | some (_, position) => { layout with entry := position }
  | none =>
    let layout := (layout.leave plan).op plan (.move .a (.constant value))
    { layout with returns := (value, layout.entry) :: latest remembered layout.returns }

/-- Adds a slow path, which asks the callback and then goes back to `entry`, or to the exit. -/
def slowPath (request : Native.Request) (layout : Layout) : Layout :=
  let layout := layout.pushCold (plan.backend.call request (layout.coldSize + plan.callback))
  let layout := layout.pushCold <|
    plan.backend.jump (.when .failed false) (.behind (layout.coldSize + layout.entry))
  layout.pushCold <|
    plan.inlineExit.getD (plan.backend.jump .always (.behind (layout.coldSize + plan.exit)))

/-- Puts a jump to a cold position in front. -/
def jumpCold (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  layout.push (plan.backend.jump guard (.ahead (layout.size + target)))

/-- Adds the start of a slow path, which puts a constant offset in T. -/
def passOffset (offset : Option UInt32) (layout : Layout) : Layout :=
  match offset with
  | some offset => layout.pushCold (plan.backend.op (.move .t (.constant offset)))
  | none => layout

/-- Puts a packet load in front, and its slow path at the end. -/
def load (size : Bpf.Size) (offset : Option UInt32) (layout : Layout) : Layout :=
  let slow := layout.coldSize
  layout.passOffset plan offset |>.slowPath plan (.bytes size)
    |>.op plan (.loadLinear size offset)
    |>.jumpCold plan (.when .ge false) slow
    |>.op plan (.checkBounds size offset)

/-- Puts an ancillary load in front: a jump to its slow path. -/
def ancillary (layout : Layout) : Layout :=
  let slow := layout.coldSize
  (layout.slowPath plan .ancillary).jumpCold plan .always slow

end Layout

/-- The hot position of a label. `entries` are those of the later blocks, from the last. -/
def Label.position (plan : Plan) (entries : Array Nat) : Label → Nat
  | .skip blocks =>
    if h : blocks < entries.size then entries[entries.size - 1 - blocks] else plan.exit
  | .exit => plan.exit

/-- Puts a block in front. -/
def Block.layOut (plan : Plan) (entries : Array Nat) (layout : Layout) : Block → Layout
  | .op operation rest => (rest.layOut plan entries layout).op plan operation
  | .secret index rest => ((rest.layOut plan entries layout).land plan).pushHole plan index
  | .load size offset rest => (rest.layOut plan entries layout).load plan size offset
  | .ancillary rest => (rest.layOut plan entries layout).ancillary plan
  | .branch condition outcome target rest =>
    (rest.layOut plan entries layout).branch plan condition outcome (target.position plan entries)
  | .goto .exit => layout.leave plan
  | .goto target => { layout with entry := target.position plan entries }
  | .ret value => layout.ret plan value

/-- Some blocks, laid out. -/
structure Blocks where
  /-- Their code. -/
  layout : Layout
  /-- Where each is entered, from the last. -/
  entries : Array Nat := #[]
  /-- For each, the hot position of its code and the cold one of its slow path, from the first. -/
  starts : List (Nat × Nat) := []

/-- Lays out blocks in front of `start`. -/
def layOut (plan : Plan) (start : Layout) (blocks : List Block) : Blocks :=
  blocks.foldr (init := { layout := start }) fun block ⟨layout, entries, starts⟩ =>
    let slow := layout.coldSize
    let layout := block.layOut plan entries layout
    ⟨layout, entries.push layout.entry, (layout.size, slow) :: starts⟩

end Surety.Jit
