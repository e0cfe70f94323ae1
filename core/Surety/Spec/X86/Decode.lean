module

public import Surety.Spec.Word
public import Surety.Spec.X86.Instruction

/-! How an x86 processor reads those instructions, in either mode. Other bytes decode to nothing. -/

@[expose] public section

namespace Surety.X86

/-- Reads something off the front of some bytes. -/
abbrev Decoder := StateT (List UInt8) Option

/-- Reads a byte. -/
def byte : Decoder UInt8
  | [] => none
  | first :: rest => some (first, rest)

/-- Sign-extends a byte. -/
def extend8 (value : UInt8) : UInt64 :=
  if value < 0x80 then value.toUInt64 else value.toUInt64 - 0x100

/-- Sign-extends 32 bits. -/
def extend32 (value : UInt32) : UInt64 :=
  if value < 0x80000000 then value.toUInt64 else value.toUInt64 - 0x100000000

/-- Reads a signed byte. -/
def signed8 : Decoder UInt64
  | first :: rest => some (extend8 first, rest)
  | _ => none

/-- Reads a signed 32-bit number. -/
def signed32 : Decoder UInt64
  | b₀ :: b₁ :: b₂ :: b₃ :: rest => some (extend32 (littleEndian b₀ b₁ b₂ b₃), rest)
  | _ => none

/-- The register that the low three bits name, with `high` as a fourth. -/
def register (high : Bool) (bits : UInt8) : Register :=
  match bits.toNat % 8 + 8 * high.toNat with
  | 0 => .rax | 1 => .rcx | 2 => .rdx | 3 => .rbx | 4 => .rsp | 5 => .rbp | 6 => .rsi | 7 => .rdi
  | 8 => .r8 | 9 => .r9 | 10 => .r10 | 11 => .r11 | 12 => .r12 | 13 => .r13 | 14 => .r14 | _ => .r15

/-- The bits of a REX prefix. The one that extends an index is not supported. -/
structure Rex where
  /-- The width. -/
  width : Width := .dword
  /-- Extends ModRM's `reg` field. -/
  r : Bool := false
  /-- Extends its `rm` field, a base, or a register in the opcode. -/
  b : Bool := false

/-- Reads ModRM with its SIB and displacement. Gives the `reg` field, and the other operand. Scaled
indexes and addresses without a base are not supported. -/
def modRM (rex : Rex) : Decoder (UInt8 × Operand) := do
  let bits ← byte
  let (mode, field, rm) := (bits / 64, bits / 8 % 8, bits % 8)
  if mode = 3 then return (field, .register (register rex.b rm))
  -- Without a SIB byte, the operand is as with one that has no index.
  let sib ← if rm = 4 then byte else pure (0x20 + rm)
  if sib ≥ 64 ∨ mode = 0 ∧ sib % 8 = 5 then failure
  let index := if sib / 8 = 4 then none else some (register false (sib / 8))
  let displacement ← if mode = 0 then pure 0 else if mode = 1 then signed8 else signed32
  return (field, .memory ⟨register rex.b sib, index, displacement⟩)

/-- The operation that an opcode's middle bits, or a `reg` field, name. -/
def binaryOp (bits : UInt8) : Option BinaryOp :=
  match bits.toNat with
  | 0 => some .add | 1 => some .or | 4 => some .and | 5 => some .sub | 6 => some .xor
  | 7 => some .cmp | _ => none

/-- The conditional jump that an opcode's low four bits name. -/
def conditional (opcode : UInt8) (offset : UInt64) : Option Instruction :=
  match opcode.toNat % 16 / 2 with
  | 1 => some (.jcc .b (opcode % 2 = 1) offset)
  | 2 => some (.jcc .e (opcode % 2 = 1) offset)
  | 3 => some (.jcc .be (opcode % 2 = 1) offset)
  | 4 => some (.jcc .s (opcode % 2 = 1) offset)
  | _ => none

/-- Reads the rest of an instruction that has a ModRM byte. Two-byte opcodes are `0x0f__`. -/
def withModRM (rex : Rex) (opcode : Nat) : Decoder Instruction := do
  let (field, rm) ← modRM rex
  let reg := register rex.r field
  match opcode, rex.width, rm with
  | 0x81, width, _ => return .binary (← binaryOp field) width rm (.immediate (← signed32))
  | 0x83, width, _ => return .binary (← binaryOp field) width rm (.immediate (← signed8))
  | 0x85, width, _ => return .binary .test width rm (.register reg)
  | 0x89, .dword, .memory address => return .store address reg
  | 0x8b, width, _ => return .mov width reg rm
  | 0x8d, width, .memory address => return .lea width reg address
  | 0x69, .dword, _ => return .imul reg rm (.immediate (← signed32))
  | 0x6b, .dword, _ => return .imul reg rm (.immediate (← signed8))
  | 0x0faf, .dword, _ => return .imul reg (.register reg) rm
  | 0x0fb6, .dword, .memory address => return .movzx 1 reg address
  | 0x0fb7, .dword, .memory address => return .movzx 2 reg address
  | 0xc1, .dword, .register target | 0xd3, .dword, .register target =>
    let count ← if opcode = 0xc1 then some <$> byte else pure none
    if field = 4 then return .shift .shl target count
    else if field = 5 then return .shift .shr target count
    else failure
  | 0xf7, .dword, .register target =>
    if field = 3 then return .neg target else if field = 6 then return .div target else failure
  | _, width, _ =>
    if opcode < 0x40 ∧ opcode % 8 = 1 then
      return .binary (← binaryOp (.ofNat (opcode / 8))) width rm (.register reg)
    else failure

/-- Reads exactly these bytes. -/
def expect : List UInt8 → Decoder Unit
  | [] => pure ()
  | first :: rest => do if (← byte) = first then expect rest else failure

/-- The last byte of `endbr64` or `endbr32`. -/
def endbrByte : WordSize → UInt8
  | .bits64 => 0xfa
  | .bits32 => 0xfb

/-- Reads an instruction. Only 64-bit mode has REX prefixes. -/
def instruction (word : WordSize) : Decoder Instruction := do
  let opcode ← byte
  match opcode.toNat with
  | 0x0f =>
    let second ← byte
    if second / 16 = 8 then conditional second (← signed32)
    else if second = 0xc8 then return .bswapEax
    else withModRM {} (0x0f00 + second.toNat)
  | 0x66 => expect [0xc1, 0xc0, 0x08]; return .swapAx
  | 0xa8 => return .testAl (← byte)
  | 0xa9 => return .binary .test .dword (.register .rax) (.immediate (← signed32))
  | 0xb0 => return .movAl (← byte)
  | 0xb2 => return .movDl (← byte)
  | 0xc3 => return .ret
  | 0xcc => return .int3
  | 0xe8 => return .call (← signed32)
  | 0xe9 => return .jmp (← signed32)
  | 0xeb => return .jmp (← signed8)
  | 0xf3 => expect [0x0f, 0x1e, endbrByte word]; return .endbr
  | code =>
    if code < 0x40 ∧ code % 8 = 5 then
      return .binary (← binaryOp (opcode / 8)) .dword (.register .rax) (.immediate (← signed32))
    else if code / 16 = 4 ∧ code / 2 % 2 = 0 ∧ word = .bits64 then
      let width := if code / 8 % 2 = 1 then .qword else .dword
      withModRM { width, r := code / 4 % 2 = 1, b := code % 2 = 1 } (← byte).toNat
    else if code / 8 = 0x50 / 8 then return .push (register false opcode)
    else if code / 8 = 0x58 / 8 then return .pop (register false opcode)
    else if code / 16 = 7 then conditional opcode (← signed8)
    else if code / 8 = 0xb8 / 8 then
      return .mov .dword (register false opcode) (.immediate (← signed32))
    else withModRM {} code

/-- The instruction at the front of `bytes`, and its length. -/
def decode (word : WordSize) (bytes : List UInt8) : Option (Instruction × Nat) :=
  (instruction word bytes).map fun (decoded, rest) => (decoded, bytes.length - rest.length)

end Surety.X86
