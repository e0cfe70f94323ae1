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
jump at all. Other loads share calls of the callback, and find their way back by a ticket.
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

/-- A choice of which neither side comes next, so that it takes two jumps. -/
structure Fork where
  /-- When it goes to `target`. -/
  guard : Guard
  /-- Where it goes then. -/
  target : Nat
  /-- Where it goes otherwise. -/
  other : Nat
  /-- Where it is. -/
  position : Nat

/-- A call of the callback that serves several loads. Each brings a ticket, and after the call comes
a test for each ticket, which jumps back to its load. -/
structure SharedCall where
  /-- Its cold position. -/
  start : Nat
  /-- The cold position after the last test. -/
  stop : Nat
  /-- How many loads it serves. -/
  loads : Nat
  /-- The most steps from `start` to `stop`. -/
  steps : Nat
  /-- The hot position of the latest long jump to it, which a short one can use. -/
  door : Option Nat := none
  /-- The steps of that jump. -/
  doorSteps : Nat := 0

/-- How many loads seven bits of ticket can tell apart. -/
abbrev SharedCall.capacity : Nat := 16

/-- The ticket of the next load: its number, then three bits for its size. -/
def SharedCall.ticket (call : SharedCall) (size : Bpf.Size) : UInt32 :=
  .ofNat (8 * call.loads + size.bytes)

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
  /-- The latest forks. -/
  forks : List Fork := []
  /-- The latest shared call. At first it is a full one, which no load joins. -/
  shared : SharedCall := { start := 0, stop := 0, loads := SharedCall.capacity, steps := 0 }
  /-- The most steps that slow paths add to a run of one step for each hot byte. Shared code runs
  once for each load, but this stays within `coldSize`, so the code's size bounds its steps. -/
  toll : Nat := 0

/-- How many relays, forks and returns are remembered. Older ones tend to be out of reach. -/
def remembered : Nat := 8

/-- The first items, up to one that is out of reach. It reuses the list's cells. -/
@[specialize] def latest {α} (isNear : α → Bool) : Nat → List α → List α
  | count + 1, item :: rest => if isNear item then item :: latest isNear count rest else []
  | _, _ => []

namespace Layout

variable (plan : @& Plan)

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

/-- Counts the steps of a slow path. -/
def pay (steps : Nat) (layout : Layout) : Layout := { layout with toll := layout.toll + steps }

/-- `push`, for bytes that `write` puts straight into the buffer. -/
@[inline] def pushWith (write : ByteArray → ByteArray) (layout : Layout) : Layout :=
  let before := layout.front.size
  let front := write layout.front
  let size := layout.size + (front.size - before)
  { layout with front, size, entry := size }

/-- `push` as it runs. -/
def write (bytes : @& List UInt8) (layout : Layout) : Layout :=
  layout.pushWith (pushReversed · bytes)

@[csimp] theorem push_eq_write : @push = @write := by
  funext
  simp [write, push, pushWith, size_pushReversed]

/-- `pushCold`, likewise. -/
@[inline] def pushColdWith (write : ByteArray → ByteArray) (layout : Layout) : Layout :=
  let before := layout.cold.size
  let cold := write layout.cold
  { layout with cold, coldSize := layout.coldSize + (cold.size - before) }

/-- `pushCold` as it runs. -/
def writeCold (bytes : @& List UInt8) (layout : Layout) : Layout :=
  layout.pushColdWith (pushAll · bytes)

@[csimp] theorem pushCold_eq_writeCold : @pushCold = @writeCold := by
  funext
  simp [pushCold, writeCold, pushColdWith, size_pushAll]

/-- Puts a jump over so many bytes in front. -/
def jumpAhead (guard : Guard) (bytes : Nat) (layout : Layout) : Layout :=
  layout.push (plan.backend.jump guard (.ahead bytes))

/-- `jumpAhead` as it runs. -/
def writeJump (guard : Guard) (bytes : Nat) (layout : Layout) : Layout :=
  layout.pushWith (plan.backend.pushJump · guard bytes)

@[csimp] theorem jumpAhead_eq_writeJump : @jumpAhead = @writeJump := by
  funext
  simp [jumpAhead, writeJump, push, pushWith, Backend.pushJump_eq, size_pushReversed]

/-- Puts a jump to a hot position in front. -/
@[inline] def directJump (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  layout.jumpAhead plan guard (layout.size - target)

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
      let near := latest (size - ·.position ≤ plan.backend.near) remembered layout.relays
      { layout with relays := ⟨guard, target, layout.size⟩ :: near }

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

/-- Chooses between `target` and `entry`, through an equal fork if there is one. -/
def fork (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  let other := layout.entry
  match layout.forks.find? fun fork =>
    fork.target = target ∧ fork.other = other ∧ fork.guard = guard with
  | some fork => { layout with entry := fork.position }
  | none =>
    let layout := (layout.jump plan .always other).jump plan guard target
    let recent := latest (fun _ => true) remembered layout.forks
    { layout with forks := ⟨guard, target, other, layout.size⟩ :: recent }

/-- Puts a choice between `target` and `entry` in front, falling into whichever comes next. -/
def branch (condition : Condition) (outcome : Bool) (target : Nat) (layout : Layout) : Layout :=
  if target = layout.entry then layout
  else if target = layout.size then layout.jump plan (.when condition !outcome) layout.entry
  else if plan.backend.sharesForks ∧ layout.entry ≠ layout.size then
    layout.fork plan (.when condition outcome) target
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
    let near := latest (size - ·.2 ≤ plan.backend.near) remembered layout.returns
    { layout with returns := (value, layout.entry) :: near }

/-- Adds a slow path, which asks for an ancillary and then goes back to `entry`, or to the exit. -/
def slowPath (layout : Layout) : Layout :=
  let layout := layout.pushCold (plan.backend.call .ancillary (layout.coldSize + plan.callback))
  let layout := layout.pushCold <|
    plan.backend.jump (.when .failed false) (.behind (layout.coldSize + layout.entry))
  layout.pushCold <|
    plan.inlineExit.getD (plan.backend.jump .always (.behind (layout.coldSize + plan.exit)))

/-- Puts a jump to a cold position in front. -/
@[inline] def jumpCold (guard : Guard) (target : Nat) (layout : Layout) : Layout :=
  layout.jumpAhead plan guard (layout.size + target)

/-- Adds a shared call that serves no load yet. If it fails, it goes to the exit. -/
def openCall (layout : Layout) : Layout :=
  let start := layout.coldSize
  let layout := layout.pushCold (plan.backend.call .bytes (start + plan.callback))
  let leave := plan.backend.jump (.when .failed true) (.behind (layout.coldSize + plan.exit))
  let layout := layout.pushCold leave
  let steps := plan.backend.callSteps + plan.backend.jumpSteps leave.length
  { layout with shared := { start, stop := layout.coldSize, loads := 0, steps } }

/-- `openCall` as it runs. -/
def writeCall (layout : Layout) : Layout :=
  let start := layout.coldSize
  let layout := layout.pushColdWith (plan.backend.appendCall · .bytes (start + plan.callback))
  let leave := layout.coldSize
  let layout :=
    layout.pushColdWith (plan.backend.appendJump · (.when .failed true) (leave + plan.exit))
  let steps := plan.backend.callSteps + plan.backend.jumpSteps (layout.coldSize - leave)
  { layout with shared := { start, stop := layout.coldSize, loads := 0, steps } }

@[csimp] theorem openCall_eq_writeCall : @openCall = @writeCall := by
  funext
  simp [openCall, writeCall, pushCold, pushColdWith, Backend.appendCall_eq, Backend.appendJump_eq,
    size_pushAll]

/-- How many of a load's hot bytes its slow path takes no step for. -/
def spareSteps (size : Bpf.Size) (offset : Option UInt32) (layout : Layout) : Nat :=
  (plan.backend.probe size offset (layout.shared.ticket size)).length - plan.backend.probeSteps +
    (plan.backend.op (.loadLinear size offset)).length

/-- `spareSteps` as it runs. -/
def countSpareSteps (size : Bpf.Size) (offset : Option UInt32) (layout : @& Layout) : Nat :=
  let lengths := plan.backend.loadLengths size offset (layout.shared.ticket size)
  lengths.1 - plan.backend.probeSteps + lengths.2

@[csimp] theorem spareSteps_eq_countSpareSteps : @spareSteps = @countSpareSteps := by
  funext
  simp [spareSteps, countSpareSteps, Backend.loadLengths_eq]

/-- Opens a new shared call, unless a load can join the latest without too high a toll. -/
def makeRoom (size : Bpf.Size) (offset : Option UInt32) (layout : Layout) : Layout :=
  if layout.shared.loads < SharedCall.capacity ∧ layout.shared.stop = layout.coldSize ∧
      layout.toll + layout.shared.steps + layout.shared.doorSteps ≤
        layout.coldSize + layout.spareSteps plan size offset then layout
  else layout.openCall plan

/-- The jump back to `entry` that follows this test of a ticket, at the end. -/
def wayBack (test : List UInt8) (layout : Layout) : List UInt8 :=
  plan.backend.jump (.when .eq true) (.behind (layout.coldSize + test.length + layout.entry))

/-- Adds the test that takes the next ticket from the shared call back to `entry`. -/
def resume (size : Bpf.Size) (layout : Layout) : Layout :=
  let call := layout.shared
  let test := plan.backend.recognise (call.ticket size)
  let back := layout.wayBack plan test
  let layout := (layout.pushCold test).pushCold back
  let steps := call.steps + (1 + plan.backend.jumpSteps back.length)
  { layout with shared := { call with stop := layout.coldSize, loads := call.loads + 1, steps } }

/-- `resume` as it runs. -/
def writeResume (size : Bpf.Size) (layout : Layout) : Layout :=
  let call := layout.shared
  let layout := layout.pushColdWith (plan.backend.appendRecognise · (call.ticket size))
  let back := layout.coldSize
  let layout :=
    layout.pushColdWith (plan.backend.appendJump · (.when .eq true) (back + layout.entry))
  let steps := call.steps + (1 + plan.backend.jumpSteps (layout.coldSize - back))
  { layout with shared := { call with stop := layout.coldSize, loads := call.loads + 1, steps } }

@[csimp] theorem resume_eq_writeResume : @resume = @writeResume := by
  funext
  simp [resume, writeResume, wayBack, pushCold, pushColdWith, Backend.appendRecognise_eq,
    Backend.appendJump_eq, size_pushAll]

/-- Puts a jump to the shared call in front, for bytes outside the linear part. -/
def detour (layout : Layout) : Layout :=
  let call := layout.shared
  let size := layout.size
  match call.door.filter (size - · ≤ plan.backend.near) with
  | some door => layout.directJump plan (.when .ge false) door
  | none =>
    let layout := layout.jumpCold plan (.when .ge false) call.start
    let doorSteps := plan.backend.jumpSteps (layout.size - size)
    if size + call.start ≤ plan.backend.near then layout
    else { layout with shared := { call with door := some layout.size, doorSteps } }

/-- Puts a packet load in front, and its way back from the callback at the end. -/
def load (size : Bpf.Size) (offset : Option UInt32) (layout : Layout) : Layout :=
  let layout := layout.makeRoom plan size offset
  let probe := plan.backend.probe size offset (layout.shared.ticket size)
  let spare := layout.spareSteps plan size offset
  let layout := layout.resume plan size
  layout.pay (layout.shared.steps + layout.shared.doorSteps - spare)
    |>.op plan (.loadLinear size offset) |>.detour plan |>.push probe

/-- `load` as it runs. -/
def writeLoad (size : Bpf.Size) (offset : Option UInt32) (layout : Layout) : Layout :=
  let layout := layout.makeRoom plan size offset
  let ticket := layout.shared.ticket size
  let spare := layout.spareSteps plan size offset
  let layout := layout.resume plan size
  layout.pay (layout.shared.steps + layout.shared.doorSteps - spare)
    |>.op plan (.loadLinear size offset) |>.detour plan
    |>.pushWith (plan.backend.pushProbe · size offset ticket)

@[csimp] theorem load_eq_writeLoad : @load = @writeLoad := by
  funext
  simp only [load, writeLoad, Backend.pushProbe_eq, push_eq_write, write]

/-- Puts an ancillary load in front: a jump to its slow path. -/
def ancillary (layout : Layout) : Layout :=
  let slow := layout.coldSize
  let layout := layout.slowPath plan
  (layout.pay (layout.coldSize - slow)).jumpCold plan .always slow

end Layout

/-- The hot position of a label. `entries` are those of the later blocks, from the last. -/
@[inline] def Label.position (plan : Plan) (entries : Array Nat) : Label → Nat
  | .skip blocks =>
    if h : blocks < entries.size then entries[entries.size - 1 - blocks] else plan.exit
  | .exit => plan.exit

/-- Puts a block in front. -/
def Block.layOut (plan : @& Plan) (entries : @& Array Nat) (layout : Layout) : Block → Layout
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
  /-- The length of each one's code, from the last. -/
  sizes : Array Nat := #[]
  /-- The length of each one's slow path, likewise. -/
  slowSizes : Array Nat := #[]

/-- Puts one more block in front. -/
@[inline] def Blocks.add (plan : Plan) (block : Block) : Blocks → Blocks
  | ⟨layout, entries, sizes, slowSizes⟩ =>
    let (size, coldSize) := (layout.size, layout.coldSize)
    let layout := block.layOut plan entries layout
    ⟨layout, entries.push layout.entry, sizes.push (layout.size - size),
      slowSizes.push (layout.coldSize - coldSize)⟩

/-- Lays out blocks in front of `start`. -/
def layOut (plan : Plan) (start : Layout) (blocks : List Block) : Blocks :=
  blocks.foldr (Blocks.add plan) { layout := start }

/-- `layOut` as it runs: the list turns round in place, and each block is freed once it is used. -/
def layOutReversed (plan : Plan) (start : Layout) (blocks : List Block) : Blocks :=
  blocks.reverse.foldl (fun later block => later.add plan block) { layout := start }

@[csimp] theorem layOut_eq_layOutReversed : @layOut = @layOutReversed := by
  funext
  simp [layOut, layOutReversed]

end Surety.Jit
