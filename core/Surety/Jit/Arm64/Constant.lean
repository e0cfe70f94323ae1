module

public import Surety.Jit.Fixed.Field
public import Surety.Spec.Arm64.Instruction

/-! The shortest ways to give a 32-bit constant to an instruction. -/

@[expose] public section

namespace Surety.Arm64

open Jit.Fixed (lowestBit)

/-- Register 31, where it reads as zero and discards what is written. -/
abbrev zr : Register := 31

/-- Rotates right. -/
def rotate (value count : UInt32) : UInt32 := value >>> count ||| value <<< (32 - count)

/-- Guesses `immr` and `imms` for a constant, from its period and its first run of ones. -/
def guessBitmask (value : UInt32) : Nat × Nat :=
  let period : UInt32 :=
    if rotate value 16 != value then 32
    else if rotate value 8 != value then 16
    else if rotate value 4 != value then 8
    else if rotate value 2 != value then 4
    else 2
  let start := lowestBit (value &&& ~~~rotate value 31)
  let ones := lowestBit (~~~rotate value start)
  (((period - start) % period).toNat, (64 - 2 * period + ones - 1).toNat)

/-- The `immr` and `imms` of a constant that is a `bitmask`. The specification checks the guess. -/
def asBitmask (value : UInt32) : Option (Nat × Nat) :=
  let (immr, imms) := guessBitmask value
  if bitmask (immr % 32) (imms % 64) = some value then some (immr % 32, imms % 64) else none

/-- The 12 bits of a constant that an addition can hold, and whether they are shifted. -/
def asAddend (value : UInt32) : Option (Nat × Bool) :=
  if value < 0x1000 then some (value.toNat, false)
  else if value % 0x1000 = 0 ∧ value < 0x1000000 then some ((value / 0x1000).toNat, true)
  else none

/-- `d := value`, always in two instructions. -/
def loadHalves (d : Register) (value : UInt32) : List Instruction :=
  [.moveWide .movz d (value % 0x10000).toNat false, .moveWide .movk d (value / 0x10000).toNat true]

/-- `d := value`, in one instruction if any can. -/
def loadConstant (d : Register) (value : UInt32) : List Instruction :=
  if value < 0x10000 then [.moveWide .movz d value.toNat false]
  else if value % 0x10000 = 0 then [.moveWide .movz d (value / 0x10000).toNat true]
  else if ~~~value < 0x10000 then [.moveWide .movn d (~~~value).toNat false]
  else if ~~~value % 0x10000 = 0 then [.moveWide .movn d (~~~value / 0x10000).toNat true]
  else
    match asBitmask value with
    | some (immr, imms) => [.logicImmediate .orr d zr immr imms]
    | none => loadHalves d value

end Surety.Arm64
