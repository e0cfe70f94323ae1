module

public import Surety.Spec.Bpf

/-!
Which filters Linux accepts, after `bpf_check_classic`, `check_load_and_stores`,
`seccomp_check_filter` and `bpf_convert_filter`. Limits on memory, which depend on what else is
installed, are left out.
-/

@[expose] public section

namespace Surety.Bpf

/-- Where a filter is attached. -/
inductive Kind
  /-- To system calls. -/ | seccomp
  /-- To a socket. -/ | socket
  deriving DecidableEq

/-- The kind of filter that runs on the input. -/
def Input.kind : Input → Kind
  | .call _ => .seccomp
  | .packet _ => .socket

/-- The rules that a filter can break. -/
inductive Violation
  /-- It has no instructions. -/ | empty
  /-- It has more than 4096. -/ | tooLong
  /-- The last is no return. -/ | noFinalReturn
  /-- A jump leaves it. -/ | jumpPastEnd
  /-- A jump is too long for eBPF. -/ | jumpTooFar
  /-- A divisor is the constant 0. -/ | divisionByZero
  /-- A constant shift is 32 or more. -/ | oversizedShift
  /-- A cell past the sixteenth is used. -/ | noSuchCell
  /-- A cell may be read before it is written. -/ | unwrittenScratch
  /-- A load from the ancillary window names none. -/ | unknownAncillary
  /-- An instruction is for sockets only. -/ | notInSeccomp
  /-- A load is unaligned or past the 64 bytes. -/ | invalidSeccompLoad
  deriving DecidableEq

/-- A broken rule, and the instruction that breaks it. -/
structure Rejection where
  /-- The instruction's index. -/
  position : Nat
  /-- The rule. -/
  violation : Violation

/-- `BPF_MAXINSNS`. -/
def maxLength : Nat := 4096

/-- Passes if `holds`, and else reports `violation`. -/
def require (holds : Bool) (violation : Violation) : Option Violation :=
  if holds then none else some violation

/-- The rule that an instruction breaks by itself, when `following` instructions come after it. -/
def Instruction.violation? (kind : Kind) (following : Nat) : Instruction → Option Violation
  | .loadAbsolute size offset =>
    match kind with
    | .socket => require (offset < ancillaryBase || isAncillary offset) .unknownAncillary
    | .seccomp =>
      require (size == .word) .notInSeccomp <|>
        require (offset.toNat < 64 && offset.toNat % 4 == 0) .invalidSeccompLoad
  | .loadIndirect .. | .loadHeaderLength _ => require (kind == .socket) .notInSeccomp
  | .loadScratch _ cell | .store _ cell => require (cell.toNat < 16) .noSuchCell
  | .alu op source =>
    require (op != .mod || kind == .socket) .notInSeccomp <|>
      match source with
      | .k k =>
        require (!(op.divides && k == 0)) .divisionByZero <|>
          require (!(op.shifts && k ≥ 32)) .oversizedShift
      | .x => none
  | .jump skip => require (skip.toNat < following) .jumpPastEnd
  | .branch _ _ ifTrue ifFalse =>
    require (ifTrue.toNat < following && ifFalse.toNat < following) .jumpPastEnd
  | _ => none

/-- Whether the instruction ends the filter. -/
def Instruction.returns : Instruction → Bool
  | .ret _ | .retA => true
  | _ => false

/-- Checks each instruction from `position` on, in a filter of `length` instructions. -/
def checkInstructions (kind : Kind) (length position : Nat) : Program → Except Rejection Unit
  | [] => .ok ()
  | instruction :: rest =>
    match instruction.violation? kind (length - position - 1) <|>
        require (instruction.returns || !rest.isEmpty) .noFinalReturn with
    | some violation => .error ⟨position, violation⟩
    | none => checkInstructions kind length (position + 1) rest

/-- A set of scratch cells, a bit for each. -/
abbrev Cells := UInt16

/-- Every cell. -/
def Cells.all : Cells := 0xffff

/-- The set that holds just one cell. -/
def Cells.single (cell : UInt32) : Cells := 1 <<< cell.toUInt16

/-- Linux's scan for reads of unwritten cells. `written` holds on falling into `position`, and
`incoming` on the jumps seen so far to each instruction. As in Linux, `written` falls through a
return too, which rejects some safe filters. -/
def checkScratch (position : Nat) (written : Cells) (incoming : Array Cells) :
    Program → Except Rejection Unit
  | [] => .ok ()
  | instruction :: rest =>
    let written := written &&& incoming.getD position .all
    let next := position + 1
    match instruction with
    | .store _ cell => checkScratch next (written ||| .single cell) incoming rest
    | .loadScratch _ cell =>
      if written &&& .single cell == 0 then .error ⟨position, .unwrittenScratch⟩
      else checkScratch next written incoming rest
    | .jump skip =>
      checkScratch next .all (incoming.modify (next + skip.toNat) (· &&& written)) rest
    | .branch _ _ ifTrue ifFalse =>
      let incoming := incoming.modify (next + ifTrue.toNat) (· &&& written)
      checkScratch next .all (incoming.modify (next + ifFalse.toNat) (· &&& written)) rest
    | _ => checkScratch next written incoming rest

/-- How many eBPF instructions a load of packet bytes at a constant offset becomes: eight to call
a helper, after an inline path unless the offset is negative. -/
def translatedLoadLength (size : Size) (offset : UInt32) : Nat :=
  if offset ≥ 0x80000000 then 8
  else 12 + (offset != 0).toNat + 2 * (decide (offset > 0x7fff)).toNat + (size != .byte).toNat

/-- How many eBPF instructions a socket filter's instruction becomes, on a little-endian processor
with unaligned loads. -/
def Instruction.translatedLength : Instruction → Nat
  | .loadAbsolute size offset =>
    if offset < ancillaryBase then translatedLoadLength size offset
    else
      match offset - ancillaryBase with
      | 20 | 24 | 32 | 40 | 44 => 1
      | 0 | 4 | 60 => 2
      | 48 => 3
      | _ => 4
  | .loadIndirect _ offset => 8 + (offset != 0).toNat
  | .loadHeaderLength offset => 6 + translatedLoadLength .byte offset
  | .alu op .x => if op.divides then 5 else 1
  | .branch comparison source ifTrue ifFalse =>
    (if ifFalse == 0 || (ifTrue == 0 && comparison != .set) then 1 else 2) +
      match source with
      | .k k => (decide (k ≥ 0x80000000)).toNat
      | .x => 0
  | .ret _ => 2
  | _ => 1

/-- Once translated to eBPF, a jump must fit in 16 signed bits. Only an unconditional one over
packet loads can be that long. -/
def checkTranslatedJumps (program : Program) : Except Rejection Unit :=
  let starts := program.foldl (init := #[0]) fun starts instruction =>
    starts.push (starts.back! + instruction.translatedLength)
  program.zipIdx.forM fun
    | (.jump skip, position) =>
      if starts[position + 1 + skip.toNat]! - starts[position + 1]! ≤ 0x7fff then .ok ()
      else .error ⟨position, .jumpTooFar⟩
    | _ => .ok ()

/-- Accepts the filters that Linux accepts. -/
def check (kind : Kind) (program : Program) : Except Rejection Unit := do
  let length := program.length
  if length == 0 then throw ⟨0, .empty⟩
  if length > maxLength then throw ⟨maxLength, .tooLong⟩
  checkInstructions kind length 0 program
  checkScratch 0 0 (.replicate length .all) program
  if kind == .socket then checkTranslatedJumps program

end Surety.Bpf
