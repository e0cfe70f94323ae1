module

public import Surety.Spec.Call
public import Surety.Spec.Packet

/-! How Linux runs classic BPF. Whatever Linux leaves to its checker to rule out is a fault. -/

@[expose] public section

namespace Surety.Bpf

/-- What a filter runs on. -/
inductive Input
  /-- For a seccomp filter. -/ | call (call : Call)
  /-- For a socket filter. -/ | packet (packet : Packet)

/-- What `len` loads. -/
def Input.length : Input → UInt32
  | .call _ => 64
  | .packet p => p.length

/-- The registers and the sixteen scratch cells. -/
structure State where
  /-- The accumulator. -/
  a : UInt32 := 0
  /-- The index register. -/
  x : UInt32 := 0
  /-- The cells, `none` until written. -/
  scratch : Vector (Option UInt32) 16 := .replicate 16 none
  /-- How often a socket filter has loaded `random`. -/
  draws : Nat := 0

/-- Reads a register. -/
def State.get (state : State) : Register → UInt32
  | .a => state.a
  | .x => state.x

/-- Writes a register. -/
def State.set (state : State) (value : UInt32) : Register → State
  | .a => { state with a := value }
  | .x => { state with x := value }

/-- Reads a second operand. -/
def State.operand (state : State) : Source → UInt32
  | .k value => value
  | .x => state.x

/-- The ways in which a filter can go wrong. -/
inductive Fault
  /-- No instruction is left. -/ | ranOffEnd
  /-- A cell is read before it is written. -/ | unwrittenScratch
  /-- A cell past the sixteenth is used. -/ | noSuchCell
  /-- The input has no such load. -/ | invalidLoad
  /-- The divisor is the constant 0. -/ | divisionByZero
  /-- A constant shift is 32 or more. -/ | oversizedShift
  deriving DecidableEq

/-- What one instruction leads to. -/
inductive Step
  /-- Go on, `skip` instructions further. -/ | next (state : State) (skip : Nat := 0)
  /-- The filter ends. -/ | done (result : UInt32)
  /-- The filter goes wrong. -/ | fault (fault : Fault)

/-- Unsigned 32-bit arithmetic. Shifts count modulo 32. -/
def AluOp.apply (a b : UInt32) : AluOp → UInt32
  | .add => a + b
  | .sub => a - b
  | .mul => a * b
  | .div => a / b
  | .mod => a % b
  | .and => a &&& b
  | .or => a ||| b
  | .xor => a ^^^ b
  | .lsh => a <<< b
  | .rsh => a >>> b

/-- Whether the operation divides. -/
def AluOp.divides : AluOp → Bool
  | .div | .mod => true
  | _ => false

/-- Whether the operation shifts. -/
def AluOp.shifts : AluOp → Bool
  | .lsh | .rsh => true
  | _ => false

/-- Whether a conditional jump is taken. -/
def Comparison.holds (a b : UInt32) : Comparison → Bool
  | .eq => a == b
  | .gt => a > b
  | .ge => a ≥ b
  | .set => a &&& b != 0

/-- Continues with the bytes at `offset` of a packet. A failed load ends the filter with 0. -/
def Input.withBytes (size : Size) (offset : UInt32) (use : UInt32 → State) : Input → Step
  | .call _ => .fault .invalidLoad
  | .packet p =>
    match p.load size offset with
    | some value => .next (use value)
    | none => .done 0

/-- An absolute load: an aligned word of a call, or a packet's bytes or ancillary. -/
def loadAbsolute (input : Input) (state : State) (size : Size) (offset : UInt32) : Step :=
  match input with
  | .call call =>
    if h : size = .word ∧ offset.toNat < 64 ∧ offset.toNat % 4 = 0 then
      .next { state with a := call.word ⟨offset.toNat / 4, by omega⟩ }
    else .fault .invalidLoad
  | .packet packet =>
    if offset < ancillaryBase then input.withBytes size offset fun a => { state with a }
    else if !isAncillary offset then .fault .invalidLoad
    else if offset == ancillaryXor then .next { state with a := state.a ^^^ state.x }
    else
      match packet.ancillary state.draws offset state.a state.x with
      | some a => .next { state with a, draws := drawsAfter state.draws offset }
      | none => .done state.a

/-- Runs one instruction. -/
def step (input : Input) (state : State) : Instruction → Step
  | .loadAbsolute size offset => loadAbsolute input state size offset
  | .loadIndirect size offset => input.withBytes size (state.x + offset) fun a => { state with a }
  | .loadHeaderLength offset =>
    input.withBytes .byte offset fun byte => { state with x := 4 * (byte &&& 0xf) }
  | .loadLength target => .next (state.set input.length target)
  | .loadConstant target value => .next (state.set value target)
  | .loadScratch target cell =>
    match state.scratch[cell.toNat]? with
    | some (some value) => .next (state.set value target)
    | some none => .fault .unwrittenScratch
    | none => .fault .noSuchCell
  | .store source cell =>
    if h : cell.toNat < 16 then
      .next { state with scratch := state.scratch.set cell.toNat (some (state.get source)) }
    else .fault .noSuchCell
  | .alu op (.k k) =>
    if op.divides && k == 0 then .fault .divisionByZero
    else if op.shifts && k ≥ 32 then .fault .oversizedShift
    else .next { state with a := op.apply state.a k }
  | .alu op .x =>
    if op.divides && state.x == 0 then .done 0
    else .next { state with a := op.apply state.a state.x }
  | .neg => .next { state with a := -state.a }
  | .tax => .next { state with x := state.a }
  | .txa => .next { state with a := state.x }
  | .jump skip => .next state skip.toNat
  | .branch comparison source ifTrue ifFalse =>
    .next state (if comparison.holds state.a (state.operand source) then ifTrue else ifFalse).toNat
  | .ret value => .done value
  | .retA => .done state.a

/-- Runs a filter to its end. Jumps only go forward, so each instruction runs at most once. -/
def run (input : Input) (program : Program) (state : State := {}) : Except Fault UInt32 :=
  match program with
  | [] => .error .ranOffEnd
  | instruction :: rest =>
    match step input state instruction with
    | .next state skip => run input (rest.drop skip) state
    | .done result => .ok result
    | .fault fault => .error fault
termination_by program.length
decreasing_by simp only [List.length_drop, List.length_cons]; omega

end Surety.Bpf
