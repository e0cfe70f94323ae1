module

/-! The 49 instructions of classic BPF that Linux knows. -/

@[expose] public section

namespace Surety.Bpf

/-- How many bytes a load reads. -/
inductive Size
  /-- Four. -/ | word
  /-- Two. -/ | half
  /-- One. -/ | byte
  deriving DecidableEq

/-- The size in bytes. -/
def Size.bytes : Size → Nat
  | .word => 4
  | .half => 2
  | .byte => 1

/-- The accumulator and the index register. -/
inductive Register
  /-- A. -/ | a
  /-- X. -/ | x
  deriving DecidableEq

/-- The second operand of arithmetic or of a comparison: a constant, or the index register. -/
inductive Source
  /-- `#k` -/ | k (value : UInt32)
  /-- `x` -/ | x
  deriving DecidableEq

/-- Arithmetic on the accumulator. -/
inductive AluOp
  /-- `+` -/ | add
  /-- `-` -/ | sub
  /-- `*` -/ | mul
  /-- `/` -/ | div
  /-- `%` -/ | mod
  /-- `&` -/ | and
  /-- `|` -/ | or
  /-- `^` -/ | xor
  /-- `<<` -/ | lsh
  /-- `>>` -/ | rsh
  deriving DecidableEq

/-- What a conditional jump asks of the accumulator. `set` asks for a common bit. -/
inductive Comparison
  /-- `jeq` -/ | eq
  /-- `jgt` -/ | gt
  /-- `jge` -/ | ge
  /-- `jset` -/ | set
  deriving DecidableEq, Hashable

/-- An instruction. Jumps count the instructions that they skip. -/
inductive Instruction
  /-- `ld [k]` -/ | loadAbsolute (size : Size) (offset : UInt32)
  /-- `ld [x + k]` -/ | loadIndirect (size : Size) (offset : UInt32)
  /-- `ldx 4*([k]&0xf)` -/ | loadHeaderLength (offset : UInt32)
  /-- `ld len`, `ldx len` -/ | loadLength (target : Register)
  /-- `ld #k`, `ldx #k` -/ | loadConstant (target : Register) (value : UInt32)
  /-- `ld M[k]`, `ldx M[k]` -/ | loadScratch (target : Register) (cell : UInt32)
  /-- `st M[k]`, `stx M[k]` -/ | store (source : Register) (cell : UInt32)
  /-- `add #k`, `add x` and so on -/ | alu (op : AluOp) (source : Source)
  /-- `neg` -/ | neg
  /-- `tax` -/ | tax
  /-- `txa` -/ | txa
  /-- `ja` -/ | jump (skip : UInt32)
  /-- `jeq #k, jt, jf` and so on -/
  | branch (comparison : Comparison) (source : Source) (ifTrue ifFalse : UInt8)
  /-- `ret #k` -/ | ret (value : UInt32)
  /-- `ret a` -/ | retA
  deriving DecidableEq

/-- A filter, or the part of one that is left to run. -/
abbrev Program := List Instruction

end Surety.Bpf
