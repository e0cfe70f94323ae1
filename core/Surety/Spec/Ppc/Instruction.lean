module

/-! The 32-bit PowerPC instructions that the JIT emits. -/

@[expose] public section

namespace Surety.Ppc

/-- Arithmetic on two registers. -/
inductive ArithmeticOp
  /-- `+` -/ | add
  /-- The second less the first. -/ | subf
  /-- `*` -/ | mullw
  /-- Unsigned `/` -/ | divwu
  deriving DecidableEq

/-- Bitwise operations. -/
inductive LogicOp
  /-- `&` -/ | and
  /-- `|` -/ | or
  /-- `^` -/ | xor
  deriving DecidableEq

/-- Logical shifts. -/
inductive Shift
  /-- Left. -/ | slw
  /-- Right. -/ | srw
  deriving DecidableEq

/-- How much a load reads. -/
inductive Load
  /-- A byte. -/ | lbz
  /-- Two. -/ | lhz
  /-- Four. -/ | lwz
  deriving DecidableEq

/-- The bits of `cr0` that a branch can ask about. -/
inductive Bit
  /-- Less, or negative. -/ | lt
  /-- Greater, or positive. -/ | gt
  /-- Equal, or zero. -/ | eq
  deriving DecidableEq

/-- An instruction, with its operands named as in the Power ISA. Registers are numbers below 32, and
immediates are fields of 16 bits. A branch's offset counts instructions, from the branch itself. -/
inductive Instruction
  /-- `addi rt, ra, imm`, or `addis` if `shifted`. `li` and `lis` are these with 0 for `ra`. -/
  | addi (shifted : Bool) (t a imm : Nat)
  /-- `andi. ra, rs, imm`, `ori` or `xori`. -/ | logicImmediate (op : LogicOp) (a s imm : Nat)
  /-- `add rt, ra, rb` and so on. -/ | arithmetic (op : ArithmeticOp) (t a b : Nat)
  /-- `neg rt, ra` -/ | neg (t a : Nat)
  /-- `and ra, rs, rb` and so on, with a dot if it `records` its result in `cr0`. -/
  | logic (op : LogicOp) (records : Bool) (a s b : Nat)
  /-- `slw ra, rs, rb` or `srw`. Six bits of `rb` count. -/ | shift (op : Shift) (a s b : Nat)
  /-- `slwi ra, rs, count` or `srwi`, which are forms of `rlwinm`. A right shift is by 1 to 31. -/
  | shiftImmediate (op : Shift) (a s count : Nat)
  /-- `cmplw ra, rb` -/ | cmplw (a b : Nat)
  /-- `cmplwi ra, imm` -/ | cmplwi (a imm : Nat)
  /-- `lwz rt, imm(ra)` and so on. -/ | load (size : Load) (t a imm : Nat)
  /-- `lwzx rt, ra, rb` and so on. -/ | loadIndexed (size : Load) (t a b : Nat)
  /-- `stw rs, imm(ra)`, or `stwu` if it `updates` `ra` to the address. -/
  | stw (updates : Bool) (s a imm : Nat)
  /-- `mflr r0` -/ | mflr
  /-- `mtlr r0` -/ | mtlr
  /-- `b`, or `bl` if it `links`. -/ | b (links : Bool) (offset : Int)
  /-- `bt` or `bf`: branches if the bit has this value. -/
  | bc (bit : Bit) (value : Bool) (offset : Int)
  /-- `blr` -/ | blr
  deriving DecidableEq

end Surety.Ppc
