module

public import Cosim.Trial
import Cosim.Constructors
public import Surety.Spec.Arm64.Extended

/-! The arm64 specification, as the tests see it. -/

namespace Cosim.Arm64

open Surety.Arm64

deriving instance Repr for Width, MoveOp, AddOp, LogicOp, BinaryOp, Transfer, Condition
deriving instance Repr for Instruction, Operation, SignedCondition, Direction, AtomicOp
deriving instance Repr for Extended

def name (width : Width) (r : Register) : String :=
  mnemonic width ++ if r = 31 then "zr" else toString r

def nameOrSp (width : Width) (r : Register) : String :=
  if r ≠ 31 then name width r else if width = .x then "sp" else "wsp"

def transferText (transfer : Transfer) (scale : Fin 4) (t : Register) : String :=
  let suffix := #v["b", "h", "", ""][scale]
  s!"{if transfer = .load then "ldr" else "str"}{suffix} {name (if scale = 3 then .x else .w) t}"

def assembly : Instruction → String
  | .moveWide op d imm high => s!"{mnemonic op} {name .w d}, #{imm}, lsl #{16 * high.toNat}"
  | .addImmediate width op d n imm shifted =>
    let d := if op = .add ∨ op = .sub then nameOrSp width d else name width d
    s!"{mnemonic op} {d}, {nameOrSp width n}, #{imm}, lsl #{12 * shifted.toNat}"
  | .addRegister width op d n m | .logicRegister width op d n m =>
    s!"{mnemonic op} {name width d}, {name width n}, {name width m}"
  | .logicImmediate op d n immr imms =>
    let d := if op = .ands then name .w d else nameOrSp .w d
    s!"{mnemonic op} {d}, {name .w n}, #{(bitmask immr imms).getD 0}"
  | .ubfm d n immr imms => s!"ubfm {name .w d}, {name .w n}, #{immr}, #{imms}"
  | .ccmp n imm => s!"ccmp {name .w n}, #{imm}, #4, ne"
  | .binary op d n m => s!"{mnemonic op} {name .w d}, {name .w n}, {name .w m}"
  | .madd d n m a => s!"madd {name .w d}, {name .w n}, {name .w m}, {name .w a}"
  | .msub d n m a => s!"msub {name .w d}, {name .w n}, {name .w m}, {name .w a}"
  | .rev d n => s!"rev {name .w d}, {name .w n}"
  | .rev16 d n => s!"rev16 {name .w d}, {name .w n}"
  | .access transfer scale t n index =>
    s!"{transferText transfer scale t}, [{nameOrSp .x n}, #{index * 2 ^ scale.val}]"
  | .loadIndexed scale t n m =>
    s!"{transferText .load scale t}, [{nameOrSp .x n}, {name .w m}, uxtw]"
  | .loadUnscaled scale t n offset =>
    s!"{(transferText .load scale t).replace "ldr" "ldur"}, [{nameOrSp .x n}, #{offset}]"
  | .stp t₁ t₂ index => s!"stp {name .x t₁}, {name .x t₂}, [sp, #{8 * index}]!"
  | .ldp t₁ t₂ index => s!"ldp {name .x t₁}, {name .x t₂}, [sp], #{8 * index}"
  | .b offset => s!"b #{4 * offset}"
  | .bCond condition offset => s!"b.{mnemonic condition} #{4 * offset}"
  | .testSign set t offset => s!"{if set then "tbnz" else "tbz"} {name .x t}, #63, #{4 * offset}"
  | .bl offset => s!"bl #{4 * offset}"
  | .ret => "ret"
  | .bti => "bti c"
  | .paciasp => "paciasp"
  | .autiasp => "autiasp"

def extendedAssembly : Extended → String
  | .basic instruction => assembly instruction
  | .moveWide op d imm part => s!"{mnemonic op} {name .x d}, #{imm}, lsl #{16 * part}"
  | .addLowHalf d n m => s!"add {nameOrSp .x d}, {nameOrSp .x n}, {name .w m}, uxtw"
  | .bitfield width signed d n immr imms =>
    s!"{if signed then "sbfm" else "ubfm"} {name width d}, {name width n}, #{immr}, #{imms}"
  | .binary width op d n m => s!"{mnemonic op} {name width d}, {name width n}, {name width m}"
  | .multiply subtracts d n m a =>
    s!"{if subtracts then "msub" else "madd"} {name .x d}, {name .x n}, {name .x m}, {name .x a}"
  | .rev d n => s!"rev {name .x d}, {name .x n}"
  | .csel d n m condition => s!"csel {name .x d}, {name .x n}, {name .x m}, {mnemonic condition}"
  | .access direction unprivileged scale t n offset =>
    let text := match direction with
      | .store => transferText .store scale t
      | .load => transferText .load scale t
      | .loadSigned => s!"ldrs{#v["b", "h", "w", ""][scale]} {name .x t}"
    s!"{text.take 2}{if unprivileged then "t" else "u"}{text.drop 2}, [{nameOrSp .x n}, #{offset}]"
  | .atomic width op ordered s t n =>
    s!"{mnemonic op}{if ordered then "al" else ""} {name width s}, {name width t}, [{nameOrSp .x n}]"
  | .casal width s t n => s!"casal {name width s}, {name width t}, [{nameOrSp .x n}]"
  | .bSigned condition offset => s!"b.{mnemonic condition} #{4 * offset}"
  | .testZero zero t offset => s!"{if zero then "cbz" else "cbnz"} {name .x t}, #{4 * offset}"
  | .blr n => s!"blr {name .x n}"
  | .ret n => s!"ret {name .x n}"
  | .udf imm => s!"udf #{imm}"

def initialState (start : Start) : State :=
  let bit (position : UInt64) := start.flags >>> position &&& 1 == 1
  let link := start.register 30
  { registers r := start.register r
    pc := start.pc
    flags := { n := bit 31, z := bit 30, c := bit 29, v := bit 28 }
    expectsLandingPad := start.guarded && bit 11
    memory := start.memory
    -- The key is secret, so the processor was asked for the values that can matter.
    key := {
      sign address modifier :=
        if modifier != start.register 31 then 0
        else if address == link then start.signed
        else if address == start.stripped then start.resigned
        else 0
      strip address := if address == link then start.stripped else 0 } }

def outcome (state : State) : Outcome :=
  let ⟨n, z, c, v⟩ := state.flags
  { pc := state.pc
    flags := n.toUInt64 <<< 31 ||| z.toUInt64 <<< 30 ||| c.toUInt64 <<< 29 |||
      v.toUInt64 <<< 28 ||| state.expectsLandingPad.toUInt64 <<< 11
    definedFlags := 0xf0000c00
    registers := .ofFn state.registers
    memory := state.memory }

/-- The JIT's theorems are about a step that knows only its own instructions, so that one is tested
wherever it applies. -/
def stepEither (state : State) : Option State :=
  if Extended.next state matches some (.basic _) then step state else Extended.step state

/-- The specification of arm64. -/
public def model : Model where
  constructors := constructors% Extended
  describe bytes :=
    (Extended.decode bytes).map fun found => (4, extendedAssembly found, (repr found).pretty 1000)
  step start := (stepEither (initialState start)).map outcome

end Cosim.Arm64
