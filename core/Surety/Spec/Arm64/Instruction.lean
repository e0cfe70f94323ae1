module

/-! The arm64 instructions that the JIT emits. -/

@[expose] public section

namespace Surety.Arm64

/-- A register's number. 31 is the stack pointer or the zero register, by instruction. -/
abbrev Register := Fin 32

/-- How much of its registers an instruction uses. -/
inductive Width
  /-- The low 32 bits. A write clears the upper ones. -/ | w
  /-- All 64. -/ | x
  deriving DecidableEq

/-- The ways to move 16 bits into a register. -/
inductive MoveOp
  /-- Inverted, among ones. -/ | movn
  /-- Among zeros. -/ | movz
  /-- Keeping the rest. -/ | movk
  deriving DecidableEq

/-- Addition and subtraction. `cmn` and `cmp` are `adds` and `subs` into the zero register. -/
inductive AddOp
  /-- `+` -/ | add
  /-- `+`, setting the flags. -/ | adds
  /-- `-` -/ | sub
  /-- `-`, setting the flags. -/ | subs
  deriving DecidableEq

/-- Bitwise operations. `tst` is `ands` into the zero register, and `mov` is `orr` with it. -/
inductive LogicOp
  /-- `&` -/ | and
  /-- `|` -/ | orr
  /-- `^` -/ | eor
  /-- `&`, setting the flags. -/ | ands
  deriving DecidableEq

/-- Other operations on two 32-bit registers. -/
inductive BinaryOp
  /-- Unsigned division. Dividing by zero gives zero. -/ | udiv
  /-- A left shift, modulo 32. -/ | lslv
  /-- A right shift, modulo 32. -/ | lsrv
  deriving DecidableEq

/-- The direction of a memory access. -/
inductive Transfer
  /-- To memory. -/ | store
  /-- From memory, filling the register with zeros. -/ | load
  deriving DecidableEq

/-- What a conditional branch asks of the flags, as they are after an unsigned comparison. -/
inductive Condition
  /-- `=` -/ | eq
  /-- `≠` -/ | ne
  /-- `≥` -/ | hs
  /-- `<` -/ | lo
  /-- `>` -/ | hi
  /-- `≤` -/ | ls
  deriving DecidableEq

/-- An instruction, with its operands named as in Arm's manual. One without a width works on 32
bits. A branch's offset counts instructions, from the branch itself. -/
inductive Instruction
  /-- `movz wd, #imm`, with `lsl #16` if `high`, and so on. -/
  | moveWide (op : MoveOp) (d : Register) (imm : Nat) (high : Bool)
  /-- `add d, n, #imm`, with `lsl #12` if `shifted`, and so on. -/
  | addImmediate (width : Width) (op : AddOp) (d n : Register) (imm : Nat) (shifted : Bool)
  /-- `add d, n, m` and so on. -/
  | addRegister (width : Width) (op : AddOp) (d n m : Register)
  /-- `and wd, wn, #mask` and so on. See `bitmask`. -/
  | logicImmediate (op : LogicOp) (d n : Register) (immr imms : Nat)
  /-- `and d, n, m` and so on. -/
  | logicRegister (width : Width) (op : LogicOp) (d n m : Register)
  /-- `ubfm wd, wn, #immr, #imms`, which `lsl`, `lsr` and `ubfiz` stand for. -/
  | ubfm (d n : Register) (immr imms : Nat)
  /-- `ccmp wn, #imm, #4, ne`: compares, unless the flags say "equal" already. -/
  | ccmp (n : Register) (imm : Nat)
  /-- `udiv wd, wn, wm` and so on. -/
  | binary (op : BinaryOp) (d n m : Register)
  /-- `madd wd, wn, wm, wa` -/ | madd (d n m a : Register)
  /-- `msub wd, wn, wm, wa` -/ | msub (d n m a : Register)
  /-- `rev wd, wn` -/ | rev (d n : Register)
  /-- `rev16 wd, wn` -/ | rev16 (d n : Register)
  /-- `ldr t, [n, #index * size]` and so on, of `size = 2 ^ scale` bytes. -/
  | access (transfer : Transfer) (scale : Fin 4) (t n : Register) (index : Nat)
  /-- `ldr t, [n, wm, uxtw]` and so on, of `2 ^ scale` bytes. -/
  | loadIndexed (scale : Fin 4) (t n m : Register)
  /-- `ldur t, [n, #offset]` and so on, of `2 ^ scale` bytes. The offset is not negative. -/
  | loadUnscaled (scale : Fin 4) (t n : Register) (offset : Nat)
  /-- `stp xt₁, xt₂, [sp, #index * 8]!` -/ | stp (t₁ t₂ : Register) (index : Int)
  /-- `ldp xt₁, xt₂, [sp], #index * 8` -/ | ldp (t₁ t₂ : Register) (index : Int)
  /-- `b` -/ | b (offset : Int)
  /-- `b.eq` and so on. -/ | bCond (condition : Condition) (offset : Int)
  /-- `tbz xt, #63`, or `tbnz xt, #63` if `set`. -/
  | testSign (set : Bool) (t : Register) (offset : Int)
  /-- `bl` -/ | bl (offset : Int)
  /-- `ret` -/ | ret
  /-- `bti c` -/ | bti
  /-- `paciasp` -/ | paciasp
  /-- `autiasp` -/ | autiasp
  deriving DecidableEq

/-- The constant of a 32-bit logical instruction: a run of ones in an element of 2 to 32 bits,
repeated, and rotated right by `immr`. The leading ones of `imms` give the element's size, and its
other bits the length of the run less one. A run may not fill its element. -/
def bitmask (immr imms : Nat) : Option UInt32 :=
  let (size, repeater) : Nat × UInt32 :=
    if imms < 0b100000 then (32, 1)
    else if imms < 0b110000 then (16, 0x00010001)
    else if imms < 0b111000 then (8, 0x01010101)
    else if imms < 0b111100 then (4, 0x11111111)
    else (2, 0x55555555)
  let ones := imms % size + 1
  if ones == size || imms ≥ 0b111110 then none
  else
    let repeated := ((1 <<< ones.toUInt32) - 1) * repeater
    some (repeated >>> immr.toUInt32 ||| repeated <<< (32 - immr.toUInt32))

end Surety.Arm64
