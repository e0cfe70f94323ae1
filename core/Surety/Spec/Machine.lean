module

public import Surety.Spec.Word

/-! What the theorems about native code need to know of a processor and its C calling convention. -/

@[expose] public section

namespace Surety

namespace Memory

/-- `bytes` lie at `address`, where they are `granted` and cannot be written. -/
def Has (memory : Memory) (granted : UInt64 → Bool) (address : UInt64) : List UInt8 → Prop
  | [] => True
  | byte :: rest =>
    (memory.byte address = byte ∧ granted address = true ∧ memory.writable address = false) ∧
      memory.Has granted (address + 1) rest

/-- `bytes` lie at `address` and can be run, but not written. -/
def HasCode (memory : Memory) := memory.Has memory.executable

/-- `bytes` lie at `address` and can be read, but not written. -/
def HasData (memory : Memory) := memory.Has memory.readable

/-- `new` grants what `old` does. Of the bytes that can be read or run, only writable ones below
`floor` may differ. -/
structure Keeps (old new : Memory) (floor : UInt64) : Prop where
  /-- The same bytes can be read. -/
  readable : new.readable = old.readable
  /-- The same bytes can be written. -/
  writable : new.writable = old.writable
  /-- The same bytes can be run. -/
  executable : new.executable = old.executable
  /-- The contents agree. -/
  byte : ∀ address, old.readable address = true ∨ old.executable address = true →
    (old.writable address = true → floor ≤ address) → new.byte address = old.byte address

/-- Every byte that can be read or run has an address that fits in a word. -/
def Within (memory : Memory) (word : WordSize) : Prop :=
  ∀ address, memory.readable address = true ∨ memory.executable address = true →
    word.wrap address = address

end Memory

/-- A processor with its calling convention. -/
structure Machine where
  /-- Registers, flags and memory. -/
  State : Type
  /-- The width of a register, an address and a `size_t`. Narrower ones are zero-extended here. -/
  wordSize : WordSize
  /-- The order of a number's bytes in memory. -/
  byteOrder : ByteOrder
  /-- Runs one instruction. `none` is a fault. -/
  step : State → Option State
  /-- The address of the next instruction. -/
  pc : State → UInt64
  /-- The stack pointer. -/
  sp : State → UInt64
  /-- The memory. -/
  memory : State → Memory
  /-- The first arguments of a function that has just been entered. -/
  argument : State → Fin 5 → UInt64
  /-- The register that holds its result. -/
  result : State → UInt64
  /-- Its result if that has 64 bits, which may take two registers. -/
  wideResult : State → UInt64 := result
  /-- Where a function that has just been entered must return to. -/
  returnAddress : State → Option UInt64
  /-- How many bytes a return takes off the stack. -/
  popped : UInt64
  /-- How many bytes at the top of its caller's stack a function with five arguments may overwrite:
  those that hold arguments, or are set aside for its return address. -/
  lent : UInt64 := 0
  /-- How many more bytes of stack a function may take than on a machine that has registers to
  spare and needs no chain of frames. -/
  overhead : Nat := 0
  /-- The type of `calleeSaved`. -/
  Saved : Type := List UInt64
  /-- The registers and settings that a function must restore, other than the stack pointer. -/
  calleeSaved : State → Saved
  /-- A register that must not change even for one instruction, or 0 if there is none. -/
  reserved : State → UInt64
  /-- What the stack pointer is a multiple of on entry to a function. -/
  stackAlignment : Nat
  /-- What the address of an instruction is a multiple of. -/
  codeAlignment : Nat
  /-- The instruction that an indirect call must land on. -/
  landingPad : List UInt8
  /-- Whether the next instruction faults unless it is that one. -/
  expectsLandingPad : State → Bool
  /-- Whatever else a function may assume on entry, such as that its return address can be signed
  and authenticated. -/
  wellFormed : State → Prop := fun _ => True
  /-- The direct jump that a loader writes, to `displacement` bytes from the jump's own start. -/
  jump : (displacement : UInt64) → List UInt8
  /-- The length of that jump. -/
  jumpSize : Nat
  /-- Whether it can express the displacement. -/
  reaches : (displacement : UInt64) → Bool

namespace Machine

variable (machine : Machine)

/-- Arithmetic on addresses wraps around. -/
abbrev wrap (address : UInt64) : UInt64 := machine.wordSize.wrap address

/-- The `count` bytes of a number, as they lie in memory. -/
def bytes (value count : Nat) : List UInt8 := machine.byteOrder.arrange (bytesOf value count)

/-- The function entered in state `entry` has returned, leaving state `final`. -/
structure Returned (entry final : machine.State) : Prop where
  /-- Control is back with the caller. -/
  pc : machine.returnAddress entry = some (machine.pc final)
  /-- So is the stack. -/
  sp : machine.sp final = machine.wrap (machine.sp entry + machine.popped)
  /-- So are the caller's registers. -/
  calleeSaved : machine.calleeSaved final = machine.calleeSaved entry
  /-- The caller needs no landing pad. -/
  landed : machine.expectsLandingPad final = false

/-- In state `final`, a return instruction is all that the function entered in `entry` has left
to do. -/
structure AboutToReturn (entry final : machine.State) : Prop where
  /-- The return address is in place. -/
  returnAddress : machine.returnAddress final = machine.returnAddress entry
  /-- The frame is gone. -/
  sp : machine.sp final = machine.sp entry
  /-- The caller's registers are restored. -/
  calleeSaved : machine.calleeSaved final = machine.calleeSaved entry
  /-- No landing pad is needed. -/
  landed : machine.expectsLandingPad final = false

/-- What a kernel asks of each single instruction, since an interrupt may follow it. -/
structure Orderly (before after : machine.State) : Prop where
  /-- It puts nothing below the stack pointer: there is no red zone. -/
  noRedZone : ∀ address, address < machine.sp after →
    (machine.memory after).byte address = (machine.memory before).byte address
  /-- It leaves the reserved register alone. -/
  reserved : machine.reserved after = machine.reserved before

end Machine

end Surety
