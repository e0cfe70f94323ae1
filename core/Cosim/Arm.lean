module

public import Cosim.Trial
import Cosim.Constructors
public import Surety.Spec.Arm

/-! The ARMv7 specification, as the tests see it. -/

namespace Cosim.Arm

open Surety.Arm

deriving instance Repr for Condition, Shift, Operand, DataOp, Load, Operation, Instruction

def operandText : Operand → String
  | .immediate byte rotation => s!"#{byte}, #{2 * rotation}"
  | .shifted m shift amount => s!"r{m}, {mnemonic shift} #{amount}"
  | .shiftedBy m shift s => s!"r{m}, {mnemonic shift} r{s}"

/-- The mnemonic without its condition, and the operands. -/
def parts : Operation → String × String
  | .data op d n operand => (mnemonic op, s!"r{d}, r{n}, {operandText operand}")
  | .move inverted d operand => (if inverted then "mvn" else "mov", s!"r{d}, {operandText operand}")
  | .cmp n operand => ("cmp", s!"r{n}, {operandText operand}")
  | .tst n operand => ("tst", s!"r{n}, {operandText operand}")
  | .moveHalf top d imm => (if top then "movt" else "movw", s!"r{d}, #{imm}")
  | .mul d n m => ("mul", s!"r{d}, r{n}, r{m}")
  | .mls d n m a => ("mls", s!"r{d}, r{n}, r{m}, r{a}")
  | .udiv d n m => ("udiv", s!"r{d}, r{n}, r{m}")
  | .rev d m => ("rev", s!"r{d}, r{m}")
  | .rev16 d m => ("rev16", s!"r{d}, r{m}")
  | .load size t n offset => (mnemonic size, s!"r{t}, [r{n}, #{offset}]")
  | .loadIndexed size t n m => (mnemonic size, s!"r{t}, [r{n}, r{m}]")
  | .str t n offset => ("str", s!"r{t}, [r{n}, #{offset}]")
  | .b links offset => (if links then "bl" else "b", s!"#{4 * (offset - 2)}")
  | .bx m => ("bx", s!"r{m}")

def assembly : Instruction → String
  | ⟨operation, condition⟩ =>
    let (name, operands) := parts operation
    s!"{name}{if condition = .al then "" else mnemonic condition} {operands}"

def step (start : Start) : Option Outcome := do
  let bit (position : UInt64) := start.flags >>> position &&& 1 == 1
  let state ← (design true).step (start.risc { n := bit 31, z := bit 30, c := bit 29 })
  let ⟨n, z, c⟩ := state.flags
  return .ofRisc state 15
    (n.toUInt64 <<< 31 ||| z.toUInt64 <<< 30 ||| (c == some true).toUInt64 <<< 29)
    ((0xc0000000 : UInt64) ||| c.isSome.toUInt64 <<< 29)

/-- The specification of ARMv7 with `udiv`. Without, the decoder only lacks that instruction. -/
public def model : Model where
  constructors := constructors% Instruction
  describe := describeWord (design true) assembly
  step := step

end Cosim.Arm
