module

public import Surety.Spec.Arm64.Instruction

/-! The arm64 instructions that isolated eBPF is compiled to: the JIT's, and these. -/

@[expose] public section

namespace Surety.Arm64

/-- Operations on two registers. Dividing by zero gives zero, and a shift is modulo the width. -/
inductive Operation
  /-- Unsigned division. -/ | udiv
  /-- Signed division. -/ | sdiv
  /-- A left shift. -/ | lslv
  /-- A right shift that brings in zeros. -/ | lsrv
  /-- A right shift that brings in the sign. -/ | asrv
  deriving DecidableEq

/-- What a conditional branch asks of the flags, as they are after a signed comparison. -/
inductive SignedCondition
  /-- `≥` -/ | ge
  /-- `<` -/ | lt
  /-- `>` -/ | gt
  /-- `≤` -/ | le
  deriving DecidableEq

/-- The direction of an access, and how a load fills the rest of its register. -/
inductive Direction
  /-- To memory. -/ | store
  /-- From memory, with zeros. -/ | load
  /-- From memory, with the sign. -/ | loadSigned
  deriving DecidableEq

/-- What an atomic instruction does to memory, with a register. -/
inductive AtomicOp
  /-- Adds it. -/ | ldadd
  /-- Clears its bits. -/ | ldclr
  /-- Flips its bits. -/ | ldeor
  /-- Sets its bits. -/ | ldset
  /-- Stores it. -/ | swp
  deriving DecidableEq

/-- An instruction, with its operands named as in Arm's manual. One without a width works on 64
bits. A branch's offset counts instructions, from the branch itself. -/
inductive Extended
  /-- One that the JIT emits too. -/
  | basic (instruction : Instruction)
  /-- `movz xd, #imm, lsl #16 * part` and so on. -/
  | moveWide (op : MoveOp) (d : Register) (imm part : Nat)
  /-- `add xd, xn, wm, uxtw`, where `d` and `n` can be `sp`. -/
  | addLowHalf (d n m : Register)
  /-- `ubfm d, n, #immr, #imms` or `sbfm`, which shifts and `sxtb` and so on stand for. -/
  | bitfield (width : Width) (signed : Bool) (d n : Register) (immr imms : Nat)
  /-- `udiv d, n, m` and so on. -/
  | binary (width : Width) (op : Operation) (d n m : Register)
  /-- `madd xd, xn, xm, xa`, or `msub`. -/
  | multiply (subtracts : Bool) (d n m a : Register)
  /-- `rev xd, xn` -/
  | rev (d n : Register)
  /-- `csel xd, xn, xm, eq` and so on. -/
  | csel (d n m : Register) (condition : Condition)
  /-- `ldur t, [n, #offset]` and so on, of `2 ^ scale` bytes, or `ldtr` and so on if `unprivileged`.
  The memory of this model has one set of rights, so those two do the same. -/
  | access (direction : Direction) (unprivileged : Bool) (scale : Fin 4) (t n : Register)
    (offset : Int)
  /-- `ldadd s, t, [n]` and so on, or `ldaddal` if `ordered`. `t` gets the old value. -/
  | atomic (width : Width) (op : AtomicOp) (ordered : Bool) (s t n : Register)
  /-- `casal s, t, [n]`, which stores `t` if memory holds `s`. `s` gets the old value. -/
  | casal (width : Width) (s t n : Register)
  /-- `b.ge` and so on. -/
  | bSigned (condition : SignedCondition) (offset : Int)
  /-- `cbz xt`, or `cbnz xt` if not `zero`. -/
  | testZero (zero : Bool) (t : Register) (offset : Int)
  /-- `blr xn` -/
  | blr (n : Register)
  /-- `ret xn` -/
  | ret (n : Register)
  /-- `udf #imm`, which always traps. -/
  | udf (imm : Nat)
  deriving DecidableEq

end Surety.Arm64
