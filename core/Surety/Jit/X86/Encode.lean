module

public import Surety.Spec.X86

/-! The bytes of x86 instructions, in their shortest forms. -/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86

/-- The registers that generated code computes with. None of them needs a REX prefix. -/
inductive Low
  /-- A -/ | eax
  /-- X -/ | ecx
  /-- Scratch within one operation. -/ | edx
  /-- T -/ | esi
  deriving DecidableEq

/-- The register's number. -/
def Low.number : Low → UInt8
  | .eax => 0
  | .ecx => 1
  | .edx => 2
  | .esi => 6

/-- Whether the constant is a sign-extended byte. -/
def isSmall (value : UInt32) : Bool := value < 0x80 || value ≥ 0xffffff80

/-- The four bytes of a constant. -/
def imm32 (value : UInt32) : List UInt8 :=
  [value.toUInt8, (value >>> 8).toUInt8, (value >>> 16).toUInt8, (value >>> 24).toUInt8]

/-- ModRM for two registers, or an opcode extension and a register. -/
def direct (field : UInt8) (rm : Low) : UInt8 := 0xc0 + 8 * field + rm.number

/-- The bases of the addresses that generated code uses. -/
inductive Base
  /-- The packet's data, once loaded. -/ | rax
  /-- X. -/ | rcx
  /-- The frame. -/ | rsp
  /-- T. -/ | rsi
  /-- The context. -/ | rdi

/-- The register's number. -/
def Base.number : Base → UInt8
  | .rax => 0
  | .rcx => 1
  | .rsp => 4
  | .rsi => 6
  | .rdi => 7

/-- An operand in memory. -/
inductive Place
  /-- `[base + displacement]` -/ | displaced (base : Base) (displacement : UInt32)
  /-- `[base + index]` -/ | indexed (base : Base) (index : Low)

/-- ModRM and what follows it, for a register and an operand in memory. -/
def Place.bytes (field : Low) : Place → List UInt8
  | .displaced base displacement =>
    let start (mode : UInt8) (rest : List UInt8) :=
      (mode + 8 * field.number + base.number) :: match base with
        | .rsp => 0x24 :: rest
        | _ => rest
    if displacement = 0 then start 0x00 []
    else if isSmall displacement then start 0x40 [displacement.toUInt8]
    else start 0x80 (imm32 displacement)
  | .indexed base index => [8 * field.number + 4, 8 * index.number + base.number]

/-- The operations that come in all the usual forms. -/
inductive Arithmetic
  /-- `add` -/ | add
  /-- `or` -/ | or
  /-- `and` -/ | and
  /-- `sub` -/ | sub
  /-- `xor` -/ | xor
  /-- `cmp` -/ | cmp

/-- The operation's number. -/
def Arithmetic.number : Arithmetic → UInt8
  | .add => 0
  | .or => 1
  | .and => 4
  | .sub => 5
  | .xor => 6
  | .cmp => 7

/-- `op target, source` -/
def arithmetic (op : Arithmetic) (target source : Low) : List UInt8 :=
  [8 * op.number + 1, direct source.number target]

/-- `op eax, value` -/
def arithmeticConstant (op : Arithmetic) (value : UInt32) : List UInt8 :=
  if isSmall value then [0x83, direct op.number .eax, value.toUInt8]
  else (8 * op.number + 5) :: imm32 value

/-- `mov target, source` -/
def mov (target source : Low) : List UInt8 := [0x8b, direct target.number source]

/-- `mov target, value` -/
def movConstant (target : Low) (value : UInt32) : List UInt8 :=
  (0xb8 + target.number) :: imm32 value

/-- `test eax, source` -/
def test (source : Low) : List UInt8 := [0x85, direct source.number .eax]

/-- `imul eax, eax, value` -/
def imulConstant (value : UInt32) : List UInt8 :=
  if isSmall value then [0x6b, 0xc0, value.toUInt8] else 0x69 :: 0xc0 :: imm32 value

/-- Makes an instruction work on whole words. -/
@[inline] def wide (word : WordSize) (bytes : List UInt8) : List UInt8 :=
  match word with
  | .bits64 => 0x48 :: bytes
  | .bits32 => bytes

/-- `cmp dword [rdi + word], value` -/
def compareLinear (word : WordSize) (value : UInt32) : List UInt8 :=
  if isSmall value then [0x83, 0x7f, .ofNat word.bytes, value.toUInt8]
  else 0x81 :: 0x7f :: .ofNat word.bytes :: imm32 value

/-- `sub rsp, amount` or `add rsp, amount`, unless that is 0. -/
def adjust (word : WordSize) (grow : Bool) (amount : Nat) : List UInt8 :=
  if amount = 0 then [] else wide word [0x83, if grow then 0xec else 0xc4, .ofNat amount]

/-- `push`, of each of some of the first eight registers. -/
def pushes (sources : List Register) : List UInt8 := sources.map (0x50 + .ofNat ·.ctorIdx)

/-- `pop`, likewise. -/
def pops (targets : List Register) : List UInt8 := targets.map (0x58 + .ofNat ·.ctorIdx)

/-- The opcode extension of a shift. -/
def shiftNumber : ShiftOp → UInt8
  | .shl => 4
  | .shr => 5

/-- The low bits of the opcode of a conditional jump. -/
def conditionNumber (condition : Condition) (negated : Bool) : UInt8 :=
  negated.toUInt8 + match condition with
    | .b => 2
    | .e => 4
    | .be => 6
    | .s => 8

/-- A jump of two bytes, conditional or not. -/
@[inline] def shortJump (offset : UInt8) : Option (Condition × Bool) → List UInt8
  | none => [0xeb, offset]
  | some (condition, negated) => [0x70 + conditionNumber condition negated, offset]

/-- A jump of five bytes, or of six if it is conditional. -/
@[inline] def longJump (offset : UInt32) : Option (Condition × Bool) → List UInt8
  | none => 0xe9 :: imm32 offset
  | some (condition, negated) => 0x0f :: (0x80 + conditionNumber condition negated) :: imm32 offset

end Surety.Jit.X86
