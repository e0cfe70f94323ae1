module

public import Cosim.Trial
import Cosim.Constructors
public import Surety.Spec.Ppc

/-! The PowerPC specification, as the tests see it. -/

namespace Cosim.Ppc

open Surety.Ppc

deriving instance Repr for ArithmeticOp, LogicOp, Shift, Load, Bit, Instruction

def signed (imm : Nat) : Int32 := (extend16 imm).toInt32

def assembly : Instruction → String
  | .addi shifted t a imm => s!"{if shifted then "addis" else "addi"} {t}, {a}, {signed imm}"
  | .logicImmediate op a s imm => s!"{mnemonic op}i{if op = .and then "." else ""} {a}, {s}, {imm}"
  | .arithmetic op t a b | .shift op t a b => s!"{mnemonic op} {t}, {a}, {b}"
  | .neg t a => s!"neg {t}, {a}"
  | .logic op records a s b => s!"{mnemonic op}{if records then "." else ""} {a}, {s}, {b}"
  | .shiftImmediate op a s count => s!"{mnemonic op}i {a}, {s}, {count}"
  | .cmplw a b => s!"cmplw {a}, {b}"
  | .cmplwi a imm => s!"cmplwi {a}, {imm}"
  | .load size t a imm => s!"{mnemonic size} {t}, {signed imm}({a})"
  | .loadIndexed size t a b => s!"{mnemonic size}x {t}, {a}, {b}"
  | .stw updates s a imm => s!"{if updates then "stwu" else "stw"} {s}, {signed imm}({a})"
  | .mflr => "mflr 0"
  | .mtlr => "mtlr 0"
  -- LLVM would take a bare minus for a hint.
  | .b links offset => s!"{if links then "bl" else "b"} ({4 * offset})"
  | .bc bit value offset => s!"{if value then "bt" else "bf"} {mnemonic bit}, {4 * offset}"
  | .blr => "blr"

/-- The flags are `cr`, with `xer` above it. Only the first three bits of `cr` may change, and the
fourth is a copy from `xer`. -/
def step (start : Start) : Option Outcome := do
  let mask (bit : Bit) : UInt64 := 0x80000000 >>> bit.ctorIdx.toUInt64
  let state ← design.step (start.risc fun bit => start.flags &&& mask bit != 0)
  let set := [Bit.lt, .gt, .eq].filter state.flags |>.map mask
  return .ofRisc state 33 (set.sum ||| start.flags &&& ~~~0xf0000000) (~~~0x10000000)

/-- The specification of PowerPC. -/
public def model : Model where
  constructors := constructors% Instruction
  describe := describeWord design assembly
  step := step

end Cosim.Ppc
