module

public import Cosim.Trial
public import Surety.Spec.X86
import Cosim.Constructors

/-! The x86 specification, as the tests see it. -/

namespace Cosim.X86

open Surety Surety.X86

deriving instance Repr for Register, Width, Address, Operand, BinaryOp, ShiftOp, Condition
deriving instance Repr for Instruction

def name (width : Width) (register : Register) : String :=
  if width = .qword then mnemonic register
  else if register.ctorIdx < 8 then s!"e{(mnemonic register).drop 1}"
  else s!"{mnemonic register}d"

variable (word : WordSize)

def wordName (register : Register) : String :=
  name (if word = .bits64 then .qword else .dword) register

def addressText (address : Address) : String :=
  let index := (address.index.map (s!" + {wordName word ·}")).getD ""
  let offset := address.displacement.toInt64
  let offset := if offset = 0 then "" else if offset < 0 then s!" - {-offset}" else s!" + {offset}"
  s!"[{wordName word address.base}{index}{offset}]"

def operandText (width : Width) : Operand → String
  | .register register => name width register
  | .memory address => s!"{mnemonic width} ptr {addressText word address}"
  | .immediate value => toString value.toInt64

/-- Intel's syntax, as LLVM spells it. -/
def assembly : Instruction → String
  | .mov width target source => s!"mov {name width target}, {operandText word width source}"
  | .store target source => s!"mov dword ptr {addressText word target}, {name .dword source}"
  | .movAl value => s!"mov al, {value.toInt8}"
  | .movDl value => s!"mov dl, {value.toInt8}"
  | .movzx count target source =>
    s!"movzx {name .dword target}, {["byte", "word"][count - 1]!} ptr {addressText word source}"
  | .lea width target source => s!"lea {name width target}, {addressText word source}"
  | .binary op width target source =>
    s!"{mnemonic op} {operandText word width target}, {operandText word width source}"
  | .testAl mask => s!"test al, {mask.toInt8}"
  | .imul target left right =>
    let left := if right matches .immediate _ then s!"{operandText word .dword left}, " else ""
    s!"imul {name .dword target}, {left}{operandText word .dword right}"
  | .div divisor => s!"div {name .dword divisor}"
  | .neg target => s!"neg {name .dword target}"
  | .shift op target count =>
    s!"{mnemonic op} {name .dword target}, {(count.map toString).getD "cl"}"
  | .bswapEax => "bswap eax"
  | .swapAx => "rol ax, 8"
  | .push source => s!"push {wordName word source}"
  | .pop target => s!"pop {wordName word target}"
  | .jmp offset => s!"jmp {offset.toInt64}"
  | .jcc condition negated offset =>
    let opposite := match condition with | .b => "ae" | .e => "ne" | .be => "a" | .s => "ns"
    s!"j{if negated then opposite else mnemonic condition} {offset.toInt64}"
  | .call offset => s!"call {offset.toInt64}"
  | .ret => "ret"
  | .endbr => s!"endbr{8 * word.bytes}"
  | .int3 => "int3"

/-- No landing pad is ever expected, since Linux tracks no indirect branches in user space. -/
def initialState (start : Start) : State :=
  let bit (position : UInt64) := some (start.flags >>> position &&& 1 == 1)
  { registers register := start.register register.ctorIdx
    pc := start.pc
    flags := { carry := bit 0, zero := bit 6, sign := bit 7 }
    memory := start.memory }

def outcome (state : State) : Outcome :=
  let ⟨carry, zero, sign⟩ := state.flags
  let eflags (read : Option Bool → Bool) :=
    (read carry).toUInt64 ||| (read zero).toUInt64 <<< 6 ||| (read sign).toUInt64 <<< 7
  { pc := state.pc
    flags := eflags (· == some true)
    definedFlags := eflags Option.isSome
    registers := (List.range (2 * word.bytes)).map fun number =>
      word.wrap (state.registers (.ofNat number))
    memory := state.memory }

/-- The specification of x86, in a mode. -/
public def model : Model where
  constructors := (constructors% Instruction).filter fun name =>
    word = .bits64 || !(name.endsWith ".qword" || (name.splitOn ".r").getLast!.isNat)
  describe bytes :=
    (decode word bytes).map fun (found, length) =>
      (length, assembly word found, (repr found).pretty 1000)
  step start := (step word (initialState start)).map (outcome word)

end Cosim.X86
