module

/-! The x86 instructions that the JIT emits. Comments use Intel's order: target, then source. -/

@[expose] public section

namespace Surety.X86

/-- The general registers, in the order of their numbers. In 32-bit mode there are the low halves of
the first eight. -/
inductive Register
  /-- 0 -/ | rax /-- 1 -/ | rcx /-- 2 -/ | rdx /-- 3 -/ | rbx
  /-- 4 -/ | rsp /-- 5 -/ | rbp /-- 6 -/ | rsi /-- 7 -/ | rdi
  /-- 8 -/ | r8 /-- 9 -/ | r9 /-- 10 -/ | r10 /-- 11 -/ | r11
  /-- 12 -/ | r12 /-- 13 -/ | r13 /-- 14 -/ | r14 /-- 15 -/ | r15
  deriving DecidableEq

/-- The size of an operation. -/
inductive Width
  /-- 32 bits. Writing a register clears its upper half. -/ | dword
  /-- 64 bits. -/ | qword
  deriving DecidableEq

/-- `[base + index + displacement]` -/
structure Address where
  /-- The base. -/
  base : Register
  /-- The index, which is not scaled. -/
  index : Option Register
  /-- The displacement, sign-extended. -/
  displacement : UInt64
  deriving DecidableEq

/-- What an instruction reads. -/
inductive Operand
  /-- A register. -/ | register (register : Register)
  /-- Memory. -/ | memory (address : Address)
  /-- A constant, sign-extended. -/ | immediate (value : UInt64)
  deriving DecidableEq

/-- Arithmetic on two operands. `cmp` and `test` set only the flags. -/
inductive BinaryOp
  /-- `add` -/ | add
  /-- `or` -/ | or
  /-- `and` -/ | and
  /-- `sub` -/ | sub
  /-- `xor` -/ | xor
  /-- `cmp` -/ | cmp
  /-- `test` -/ | test
  deriving DecidableEq

/-- Logical shifts. -/
inductive ShiftOp
  /-- `shl` -/ | shl
  /-- `shr` -/ | shr
  deriving DecidableEq

/-- What a conditional jump asks, or asks the opposite of. -/
inductive Condition
  /-- Below: `jb`, `jae`. -/ | b
  /-- Equal: `je`, `jne`. -/ | e
  /-- Below or equal: `jbe`, `ja`. -/ | be
  /-- Sign: `js`, `jns`. -/ | s
  deriving DecidableEq

/-- An instruction. Those without a width work on 32 bits, unless they say otherwise. Jumps count
from their own end. -/
inductive Instruction
  /-- `mov` to a register. -/ | mov (width : Width) (target : Register) (source : Operand)
  /-- `mov` to memory. -/ | store (target : Address) (source : Register)
  /-- `mov al, imm8` -/ | movAl (value : UInt8)
  /-- `mov dl, imm8` -/ | movDl (value : UInt8)
  /-- `movzx` of one or two bytes. -/ | movzx (count : Nat) (target : Register) (source : Address)
  /-- `lea` -/ | lea (width : Width) (target : Register) (source : Address)
  /-- `add` and the like. -/ | binary (op : BinaryOp) (width : Width) (target source : Operand)
  /-- `test al, imm8` -/ | testAl (mask : UInt8)
  /-- `imul target, left, right` -/ | imul (target : Register) (left right : Operand)
  /-- `div`, of `edx:eax`. -/ | div (divisor : Register)
  /-- `neg` -/ | neg (target : Register)
  /-- A shift by a constant, or else by `cl`. -/
  | shift (op : ShiftOp) (target : Register) (count : Option UInt8)
  /-- `bswap eax` -/ | bswapEax
  /-- `rol ax, 8` -/ | swapAx
  /-- `push`, of a word. -/ | push (source : Register)
  /-- `pop`, of a word. -/ | pop (target : Register)
  /-- `jmp` -/ | jmp (offset : UInt64)
  /-- `jcc` -/ | jcc (condition : Condition) (negated : Bool) (offset : UInt64)
  /-- `call` -/ | call (offset : UInt64)
  /-- `ret` -/ | ret
  /-- `endbr64`, or `endbr32` in 32-bit mode. -/ | endbr
  /-- `int3` -/ | int3
  deriving DecidableEq

end Surety.X86
