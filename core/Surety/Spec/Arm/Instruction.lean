module

/-! The instructions of ARMv7's A32 set that the JIT emits. -/

@[expose] public section

namespace Surety.Arm

/-- What an instruction asks of the flags before it does anything. -/
inductive Condition
  /-- `=` -/ | eq
  /-- `≠` -/ | ne
  /-- `≥`, unsigned. -/ | hs
  /-- `<` -/ | lo
  /-- Negative. -/ | mi
  /-- Not negative. -/ | pl
  /-- `>` -/ | hi
  /-- `≤` -/ | ls
  /-- Nothing. -/ | al
  deriving DecidableEq

/-- Logical shifts. -/
inductive Shift
  /-- Left. -/ | lsl
  /-- Right. -/ | lsr
  deriving DecidableEq

/-- The second operand of arithmetic. -/
inductive Operand
  /-- A byte, rotated right by twice `rotation`. -/ | immediate (byte rotation : Nat)
  /-- `rm, lsl #amount` and so on. A right shift is by 1 to 31. -/
  | shifted (m : Nat) (shift : Shift) (amount : Nat)
  /-- `rm, lsl rs` and so on. The whole low byte of `rs` counts. -/
  | shiftedBy (m : Nat) (shift : Shift) (s : Nat)
  deriving DecidableEq

/-- Arithmetic that leaves the flags alone. -/
inductive DataOp
  /-- `&` -/ | and
  /-- `^` -/ | eor
  /-- `-` -/ | sub
  /-- `-`, the other way round. -/ | rsb
  /-- `+` -/ | add
  /-- `|` -/ | orr
  deriving DecidableEq

/-- How much a load reads. -/
inductive Load
  /-- A byte. -/ | ldrb
  /-- Two. -/ | ldrh
  /-- Four. -/ | ldr
  deriving DecidableEq

/-- What an instruction does, with its operands named as in Arm's manual. Registers are numbers
below 15, so none is the `pc`. A branch's offset counts instructions, from the branch itself. -/
inductive Operation
  /-- `add rd, rn, operand` and so on. -/ | data (op : DataOp) (d n : Nat) (operand : Operand)
  /-- `mov`, or `mvn` if `inverted`. -/ | move (inverted : Bool) (d : Nat) (operand : Operand)
  /-- `cmp rn, operand` -/ | cmp (n : Nat) (operand : Operand)
  /-- `tst rn, operand` -/ | tst (n : Nat) (operand : Operand)
  /-- `movw rd, #imm`, or `movt` if `top`. -/ | moveHalf (top : Bool) (d imm : Nat)
  /-- `mul rd, rn, rm` -/ | mul (d n m : Nat)
  /-- `mls rd, rn, rm, ra` -/ | mls (d n m a : Nat)
  /-- `udiv rd, rn, rm` -/ | udiv (d n m : Nat)
  /-- `rev rd, rm` -/ | rev (d m : Nat)
  /-- `rev16 rd, rm` -/ | rev16 (d m : Nat)
  /-- `ldr rt, [rn, #offset]` and so on. -/ | load (size : Load) (t n offset : Nat)
  /-- `ldr rt, [rn, rm]` and so on. -/ | loadIndexed (size : Load) (t n m : Nat)
  /-- `str rt, [rn, #offset]` -/ | str (t n offset : Nat)
  /-- `b`, or `bl` if it `links`. -/ | b (links : Bool) (offset : Int)
  /-- `bx rm` -/ | bx (m : Nat)
  deriving DecidableEq

/-- An instruction. -/
structure Instruction where
  /-- What it does. -/
  operation : Operation
  /-- When it does it. -/
  condition : Condition := .al
  deriving DecidableEq

end Surety.Arm
