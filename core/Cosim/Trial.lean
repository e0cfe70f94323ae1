module

public import Surety.Spec.Risc

/-! One instruction run on one state, in the records of `tools/cosim/native/trial.h`. -/

public section

namespace Cosim

open Surety

/-- The state before the instruction: `struct start`. -/
structure Start where
  /-- The record. -/
  bytes : ByteArray

/-- The state after it: `struct outcome`. -/
structure Outcome where
  /-- The next instruction's address. -/
  pc : UInt64
  /-- The flags, where the processor keeps them. -/
  flags : UInt64
  /-- Those that have a defined value. -/
  definedFlags : UInt64
  /-- The registers, by number. -/
  registers : List UInt64
  /-- The memory. -/
  memory : Memory

/-- What a specification offers to the tests. -/
structure Model where
  /-- The constructors that its instructions are made of. -/
  constructors : List String
  /-- The length, assembly text and Lean term of the instruction that the bytes start with. -/
  describe : List UInt8 → Option (Nat × String × String)
  /-- Runs one instruction. -/
  step : Start → Option Outcome

/-- The last part of a constructor's name, which is its mnemonic. -/
def mnemonic {α : Type} [Repr α] (value : α) : String := ((reprStr value).splitOn ".").getLast!

/-- `Model.describe`, for a processor like 32-bit ARM. -/
def describeWord (design : Risc.Design) [Repr design.Instruction]
    (text : design.Instruction → String) (bytes : List UInt8) : Option (Nat × String × String) := do
  let found ← design.decode (← firstWord (design.order.arrange (bytes.take 4)))
  return (4, text found, (repr found).pretty 1000)

/-- The outcome for a processor with so many registers. -/
def Outcome.ofRisc {Flags : Type} (state : Risc.State Flags) (count : Nat)
    (flags defined : UInt64) : Outcome :=
  { pc := state.pc.toUInt64, flags, definedFlags := defined, memory := state.memory
    registers := (List.range count).map fun number => (state.registers number).toUInt64 }

namespace Start

/-- The size of the record. -/
def size : Nat := 8 * 51

/-- The 64-bit word at an index. -/
def word (start : Start) (index : Nat) : UInt64 :=
  (start.bytes.extract (8 * index) (8 * index + 8)).toUInt64LE!

/-- The instruction's address. -/ def pc (start : Start) := start.word 2
/-- The flags. -/ def flags (start : Start) := start.word 3
/-- The address of the one page of data. -/ def page (start : Start) := start.word 4
/-- The rights to it: 1 to read, 3 to write too. -/ def rights (start : Start) := start.word 5
/-- Whether the code is guarded by BTI. -/ def guarded (start : Start) := start.word 6 != 0
/-- `x30`, as the processor signs it. -/ def signed (start : Start) := start.word 8
/-- `x30`, as it strips it. -/ def stripped (start : Start) := start.word 9
/-- `x30`, stripped and signed again. -/ def resigned (start : Start) := start.word 10
/-- A register. -/ def register (start : Start) (number : Nat) := start.word (18 + number)

/-- The byte at an offset into the page of data, which repeats seven words. -/
def fill (start : Start) (offset : UInt64) : UInt8 := start.bytes[8 * 11 + (offset % 56).toNat]!

/-- A page of code and a page of data. -/
def memory (start : Start) : Memory :=
  let (pc, page, rights) := (start.pc, start.page, start.rights)
  let isCode (address : UInt64) := address / 4096 == pc / 4096
  { byte address :=
      if !isCode address then start.fill (address - page)
      else if address - pc < 16 then start.bytes[(address - pc).toNat]!
      else 0
    readable address := isCode address || address - page < 4096 && rights &&& 1 != 0
    writable address := address - page < 4096 && rights &&& 2 != 0
    executable := isCode }

/-- The state of a processor like 32-bit ARM. -/
def risc {Flags : Type} (start : Start) (flags : Flags) : Risc.State Flags :=
  { registers number := (start.register number).toUInt32, pc := start.pc.toUInt32, flags
    memory := start.memory }

/-- The record of an outcome or of a fault. -/
def report (start : Start) : Option Outcome → List UInt64
  | none => 1 :: .replicate 38 0
  | some outcome => Id.run do
    let page := start.page
    let mut changed : UInt64 := 0
    let mut digest : UInt64 := 0
    for offset in [0:if start.rights == 0 then 0 else 4096] do
      let byte := outcome.memory.byte (page + offset.toUInt64)
      if byte != start.fill offset.toUInt64 then
        changed := changed + 1
        digest := digest * 0x100000001b3 + 0x100 * offset.toUInt64 + byte.toUInt64
    return [0, outcome.pc, outcome.flags, outcome.definedFlags, changed, digest] ++
      outcome.registers.rightpad 33 0

end Start

end Cosim
