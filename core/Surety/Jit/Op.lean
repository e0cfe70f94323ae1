module

public import Surety.Spec.Native

/-!
The operations that a back end turns into bytes, and what they mean. None of them jumps. They work
on A and X, on a temporary T, on the outcome of the last comparison and on the scratch cells.
-/

@[expose] public section

namespace Surety.Jit

open Bpf (AluOp Size Packet)
open Native (Request)

/-- The 32-bit registers. -/
inductive Register
  /-- The accumulator, which holds the result on leaving. -/ | a
  /-- The index register. -/ | x
  /-- The temporary. -/ | t
  deriving DecidableEq

/-- What an operation reads. -/
inductive Operand
  /-- A constant. -/ | constant (value : UInt32)
  /-- A register. -/ | register (register : Register)
  deriving DecidableEq

/-- What a jump can ask of the flags. Comparisons are unsigned. -/
inductive Condition
  /-- Equal. -/ | eq
  /-- Greater. -/ | gt
  /-- Greater or equal. -/ | ge
  /-- A bit in common. -/ | set
  /-- The callback's answer has bit 63 set. -/ | failed
  deriving DecidableEq

/-- An operation. -/
inductive Op
  /-- Copies. -/ | move (target : Register) (source : Operand)
  /-- A := A `op` source. -/ | alu (op : AluOp) (source : Operand)
  /-- A := −A. -/ | neg
  /-- T := X + source. -/ | index (source : Operand)
  /-- Decides `eq`, `gt` and `ge` of A and the source. -/ | compare (source : Operand)
  /-- Decides `eq`: whether A is `low` or `low + gap`. Only some back ends have this. -/
  | either (low gap : UInt32)
  /-- Decides `set` of A and the source. -/ | test (source : Operand)
  /-- Reads a word of the context. -/ | loadField (target : Register) (offset : Option UInt32)
  /-- Reads the packet's length from the context. -/ | loadLength (target : Register)
  /-- Reads a cell. -/ | loadCell (target : Register) (cell : UInt32)
  /-- Writes a cell. -/ | storeCell (source : Register) (cell : UInt32)
  /-- Reads bytes of the packet's linear part into A. -/
  | loadLinear (size : Size) (offset : Option UInt32)

/-- What a filter runs on, and with. -/
structure World where
  /-- How many cells the frame has. -/
  cells : Nat
  /-- The word at each offset of the context. -/
  field : UInt32 → Option UInt32
  /-- The packet, for a socket filter. -/
  packet : Option Packet
  /-- The length of its linear part. -/
  linear : Nat
  /-- The socket filter whose loads the callback serves. -/
  program : Bpf.Program := []
  /-- Whether the back end has `Op.either`. -/
  pairs : Bool := false

/-- Whether the callback may be asked this about `offset`. -/
def World.serves (world : World) (request : Request) (offset : UInt32) : Bool :=
  world.program.any (request.madeBy offset)

/-- How often `random` has been drawn, after one more request. -/
def drawsAfter (draws : Nat) (offset : UInt32) : Request → Nat
  | .bytes _ => draws
  | .ancillary => Bpf.drawsAfter draws offset

/-- The state of a filter. `none` is a value that nothing may rely on. -/
structure State where
  /-- A. -/
  a : UInt32
  /-- X. -/
  x : UInt32
  /-- T. -/
  t : Option UInt32 := none
  /-- Whether each condition holds. -/
  flags : Condition → Option Bool := fun _ => none
  /-- The cells. -/
  cells : UInt32 → Option UInt32 := fun _ => none
  /-- How often `random` has been drawn. The callback keeps this count, and no register does. -/
  draws : Nat := 0

namespace State

/-- Reads a register. -/
def get (state : State) : Register → Option UInt32
  | .a => some state.a
  | .x => some state.x
  | .t => state.t

/-- Reads an operand. -/
def operand (state : State) : Operand → Option UInt32
  | .constant value => some value
  | .register register => state.get register

/-- The offset of a load: a constant, which must be small, or else T. -/
def offset (state : State) : Option UInt32 → Option UInt32
  | some offset => if offset < 0x800 then some offset else none
  | none => state.t

/-- Writes a register, and loses the flags. -/
def set (state : State) (value : UInt32) : Register → State
  | .a => { state with a := value, flags := fun _ => none }
  | .x => { state with x := value, flags := fun _ => none }
  | .t => { state with t := some value, flags := fun _ => none }

/-- Loses T and the flags. -/
def clobber (state : State) : State := { state with t := none, flags := fun _ => none }

/-- Decides one condition, and loses the others. -/
def decide (state : State) (condition : Condition) (outcome : Bool) : State :=
  { state with flags := fun other => if other = condition then some outcome else none }

/-- The state after a load at this offset has been probed, which leaves `a` in A. -/
def probed (state : State) (world : World) (size : Size) (offset a : UInt32) : State :=
  ((state.set offset .t).set a .a).decide .ge (offset.toNat + size.bytes ≤ world.linear)

/-- Counts a request, if it draws a random number. -/
def asked (state : State) (request : Request) (offset : UInt32) : State :=
  { state with draws := drawsAfter state.draws offset request }

/-- The state after the callback has been asked about the offset in T. T then holds the ticket that
was in the low seven bits of A. -/
def answered (state : State) (packet : Packet) (request : Request) (offset : UInt32) : State :=
  let answer := request.answer packet state.draws offset state.x state.a
  (((state.asked request offset).set (state.a % 0x80) .t).set answer.toUInt32 .a).decide .failed
    (answer ≥ 0x8000000000000000)

end State

/-- The flags after comparing `a` with `b`. -/
def compared (a b : UInt32) : Condition → Option Bool
  | .eq => some (a == b)
  | .gt => some (a > b)
  | .ge => some (a ≥ b)
  | _ => none

/-- Runs an operation. Where this gives `none`, a back end may do anything. -/
def Op.run (world : World) (state : State) : Op → Option State
  | .move target source => (state.operand source).map (state.set · target)
  | .alu op source => (state.operand source).bind fun value =>
    if op.divides ∧ value = 0 ∨ op.shifts ∧ source = .constant value ∧ value ≥ 32 then none
    else some (state.clobber.set (op.apply state.a value) .a)
  | .neg => some (state.clobber.set (-state.a) .a)
  | .index source => (state.operand source).map fun value => state.set (state.x + value) .t
  | .compare source =>
    (state.operand source).map fun value => { state with flags := compared state.a value }
  | .either low gap =>
    if world.pairs ∧ low < 0x1000 ∧ gap < 32 then
      some (state.decide .eq (state.a == low || state.a == low + gap))
    else none
  | .test source =>
    (state.operand source).map fun value => state.decide .set (state.a &&& value != 0)
  | .loadField target offset => (state.offset offset).bind fun offset =>
    if offset % 4 = 0 then (world.field offset).map (state.clobber.set · target) else none
  | .loadLength target => world.packet.map (state.clobber.set ·.length target)
  | .loadCell target cell =>
    if cell.toNat < world.cells then (state.cells cell).map (state.clobber.set · target) else none
  | .storeCell source cell => (state.get source).bind fun value =>
    if cell.toNat < world.cells then
      some { state.clobber with
        cells := fun other => if other = cell then some value else state.cells other }
    else none
  | .loadLinear size offset => world.packet.bind fun packet =>
    (state.offset offset).bind fun offset =>
      if offset.toNat + size.bytes ≤ world.linear then
        (Bpf.readBigEndian packet.bytes size offset.toNat).map (state.clobber.set · .a)
      else none

/-- When a jump is taken. -/
inductive Guard
  /-- In any case. -/ | always
  /-- If the condition has this outcome. -/ | when (condition : Condition) (outcome : Bool)
  deriving DecidableEq

/-- Whether the jump is taken. -/
def Guard.taken (state : State) : Guard → Option Bool
  | .always => some true
  | .when condition outcome => (state.flags condition).map (· == outcome)

end Surety.Jit
