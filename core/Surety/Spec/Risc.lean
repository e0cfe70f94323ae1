module

public import Surety.Spec.Machine

/-!
What 32-bit ARM and PowerPC have in common: numbered registers of 32 bits, aligned instructions of
four bytes, and a link register that holds the return address.
-/

@[expose] public section

namespace Surety.Risc

/-- The machine. -/
structure State (Flags : Type) where
  /-- The registers, by number. -/
  registers : Nat → UInt32
  /-- The address of the next instruction. -/
  pc : UInt32
  /-- The outcome of the last comparison. -/
  flags : Flags
  /-- Memory, and the rights to it. -/
  memory : Memory

namespace State

variable {Flags : Type} (state : State Flags)

/-- Writes a register. -/
def set (target : Nat) (value : UInt32) : State Flags :=
  { state with registers := fun other => if other = target then value else state.registers other }

/-- Loads `count` bytes into a register, and fills it with zeros. They need not be aligned. -/
def load (order : ByteOrder) (target : Nat) (address : UInt32) (count : Nat) :
    Option (State Flags) :=
  (state.memory.load32 order address count).map (state.set target)

/-- Stores a word. -/
def store (order : ByteOrder) (address value : UInt32) : Option (State Flags) :=
  (state.memory.store32 order address value).map ({ state with memory := · })

/-- Goes to the instruction `offset` away from the one just fetched, which `pc` has passed. -/
def branch (offset : Int) : State Flags := { state with pc := state.pc + .ofInt (4 * (offset - 1)) }

end State

/-- A processor and its calling convention. -/
structure Design where
  /-- Its flags. -/
  Flags : Type
  /-- Its instructions. -/
  Instruction : Type
  /-- Its byte order, of data and of instructions. -/
  order : ByteOrder
  /-- The instruction that a word encodes, if it is one of ours. -/
  decode : Nat → Option Instruction
  /-- Runs an instruction, in a state whose `pc` has already passed it. -/
  execute : State Flags → Instruction → Option (State Flags)
  /-- The stack pointer. -/
  sp : Nat
  /-- The link register. -/
  link : Nat
  /-- Where a return goes, given what that holds. -/
  returnsTo : UInt32 → UInt32
  /-- The registers of the first five arguments. A fifth without one is at the stack pointer. The
  first also holds a 32-bit result. -/
  arguments : List Nat
  /-- The registers that hold the upper and the lower half of a 64-bit result. -/
  wideResult : Nat × Nat
  /-- The registers that a function must restore. -/
  preserved : List Nat
  /-- As in `Machine`. -/
  reserved : Nat
  /-- As in `Machine`. -/
  lent : Nat
  /-- As in `Machine`. -/
  overhead : Nat
  /-- As in `Machine`. -/
  stackAlignment : Nat
  /-- The word of the loader's jump. -/
  jump : (displacement : UInt32) → Nat
  /-- Whether it can express the displacement. -/
  reaches : (displacement : UInt32) → Bool

namespace Design

variable (design : Design)

/-- Fetches, decodes and runs one instruction. -/
def step (state : State design.Flags) : Option (State design.Flags) := do
  let word ← firstWord (design.order.arrange (state.memory.fetch state.pc.toUInt64 4))
  if state.pc % 4 ≠ 0 then none
  else design.execute { state with pc := state.pc + 4 } (← design.decode word)

/-- An argument of the function that has just been entered. -/
def argument (state : State design.Flags) (index : Nat) : UInt32 :=
  match design.arguments[index]? with
  | some register => state.registers register
  | none => (state.memory.load32 design.order (state.registers design.sp) 4).getD 0

/-- The machine. -/
abbrev machine : Machine where
  State := State design.Flags
  wordSize := .bits32
  byteOrder := design.order
  step := design.step
  pc state := state.pc.toUInt64
  sp state := (state.registers design.sp).toUInt64
  memory := State.memory
  argument state index := (design.argument state index).toUInt64
  result state := (design.argument state 0).toUInt64
  wideResult state :=
    joinHalves (state.registers design.wideResult.1) (state.registers design.wideResult.2)
  returnAddress state := (design.returnsTo (state.registers design.link)).toUInt64
  popped := 0
  lent := .ofNat design.lent
  overhead := design.overhead
  Saved := List UInt32
  calleeSaved state := design.preserved.map state.registers
  reserved state := (state.registers design.reserved).toUInt64
  stackAlignment := design.stackAlignment
  codeAlignment := 4
  landingPad := []
  expectsLandingPad _ := false
  jump displacement := design.order.arrange (bytesOf (design.jump displacement.toUInt32) 4)
  jumpSize := 4
  reaches displacement := design.reaches displacement.toUInt32

end Design

end Surety.Risc
