module

public import Surety.Elaborate.Conditions
public import Surety.Spec.Prototype

/-!
Narrows a condition to the bits that the kernel reads. For `socket`, `arg0 == 40` becomes a test of
the low half. For `fcntl`, `arg2 == 1` becomes one where the command takes an `int`, and stays as it
is elsewhere.
-/

@[expose] public section

namespace Surety

/-- The type of the same width that has no sign. -/
def CType.unsigned : CType → CType
  | .i32 => .u32
  | .long => .ulong
  | type => type

/-- The bits that the type takes. -/
def CType.ones (type : CType) : UInt64 := type.unsigned.read 0xffffffffffffffff

namespace Elaborate

/-- Whether the kernel, reading a register as `read`, ignores bits that `type` takes. -/
def cuts (abi : Abi) (read type : CType) : Bool := (read.on abi).bits < (type.on abi).bits

/-- Whether a constant is a value of type `read`. Callers pass a negative number with or without its
sign in the upper bits, and policies are written for either. -/
def fits (abi : Abi) (read type : CType) (mask constant : UInt64) : Bool :=
  let upper := constant &&& ~~~read.ones
  let extension := (type.on abi).read 0xffffffffffffffff &&& ~~~read.ones &&& mask
  upper == 0 || upper == extension && constant &&& (read.ones / 2 + 1) != 0

/-- Whether the relation is one of order. -/
def isOrder : Relation → Bool
  | .eq | .ne => false
  | _ => true

/-- Narrows one side of a comparison to `read`, and fits a constant on the other side to it. -/
def narrowSide (abi : Abi) (read : CType) (relation : Relation) (signed : Bool) :
    (side other : Operand) → Operand × Operand
  | side@(.constant _), other => (side, other)
  | side@(.argument index type mask), other =>
    if !cuts abi read type then (side, other)
    else
      match other with
      | .argument .. => (.argument index (if signed then read else read.unsigned) mask, other)
      | .constant constant =>
        if !(signed && isOrder relation) && fits abi read type mask constant then
          (.argument index read.unsigned mask, .constant (constant &&& read.ones))
        else (.argument index read mask, other)

/-- A comparison whose sides the kernel reads as these types. -/
def narrowAs (abi : Abi) (readLeft readRight : CType) (relation : Relation) (signed : Bool)
    (left right : Operand) : Condition :=
  let first := narrowSide abi readLeft relation signed left right
  let second := narrowSide abi readRight relation signed first.2 first.1
  .compare relation signed second.2 second.1

namespace Prototype

variable (prototype : Prototype) (abi : Abi)

/-- The types as which the kernel may read a register. -/
def types (index : Fin 6) : List CType :=
  let parameter := prototype.parameter index
  if parameter.intFor.isEmpty then [parameter.type] else [parameter.type, .i32]

/-- Whether the kernel may ignore bits that the operand takes. -/
def cutsOperand : Operand → Bool
  | .constant _ => false
  | .argument index type _ => (prototype.types index).any (cuts abi · type)

/-- Whether it may ignore bits that the condition tests. -/
def affects : Condition → Bool
  | .always => false
  | .compare _ _ left right => prototype.cutsOperand abi left || prototype.cutsOperand abi right
  | .not inner => affects inner
  | .and first second | .or first second => affects first || affects second

/-- Whether the command is one of these. -/
def isAmong (commands : List UInt32) : Condition :=
  .any <| commands.map fun command =>
    .compare .eq false (.argument prototype.command .u32 prototype.commandMask.toUInt64)
      (.constant command.toUInt64)

/-- Goes on with the type as which the kernel reads the operand, by cases on the command. -/
def byType (next : CType → Condition) : Operand → Condition
  | .constant _ => next .ulong
  | .argument index type _ =>
    let parameter := prototype.parameter index
    if !prototype.cutsOperand abi (.argument index type 0) then next .ulong
    else
      let isInt := prototype.isAmong parameter.intFor
      (isInt.both (next .i32)).either (isInt.negation.both (next parameter.type))

/-- Narrows every comparison. -/
def narrowEach : Condition → Condition
  | .always => .always
  | .compare relation signed left right =>
    prototype.byType abi (fun readLeft => prototype.byType abi (fun readRight =>
      narrowAs abi readLeft readRight relation signed left right) right) left
  | .not inner => .not (narrowEach inner)
  | .and first second => .and (narrowEach first) (narrowEach second)
  | .or first second => .or (narrowEach first) (narrowEach second)

end Prototype

/-- The mask and the constant of an equality on a register's low half. -/
def lowEquality (register : Fin 6) : Condition → Option (UInt64 × UInt64)
  | .compare .eq false (.argument index .u32 mask) (.constant constant) =>
    if index = register then some (mask, constant) else none
  | _ => none

/-- The one value that a conjunction leaves to a register's low half under `mask`, if it plainly
does. -/
def pinned (register : Fin 6) (mask : UInt64) : Condition → Option UInt64
  | .and first second => pinned register mask first <|> pinned register mask second
  | other => (lowEquality register other).bind fun (tested, constant) =>
    if tested &&& mask = mask then some (constant &&& mask) else none

/-- Settles the equalities on those bits, given their value. -/
def given (register : Fin 6) (mask value : UInt64) : Condition → Condition
  | .not inner => (given register mask value inner).negation
  | .and first second => (given register mask value first).both (given register mask value second)
  | .or first second => (given register mask value first).either (given register mask value second)
  | other =>
    match lowEquality register other with
    | some (tested, constant) =>
      if tested = mask then if value = constant then .always else .never else other
    | none => other

/-- Drops the cases on the command from each conjunction that names its command. Without this,
`cmd == F_SETFL and arg == 1` would test for each of `fcntl`'s commands twice. -/
def tidy (register : Fin 6) (mask : UInt64) : Condition → Condition
  | .not inner => .not (tidy register mask inner)
  | .or first second => .or (tidy register mask first) (tidy register mask second)
  | whole@(.and first second) =>
    match pinned register mask whole with
    | some value =>
      let pin : Condition := .compare .eq false (.argument register .u32 mask) (.constant value)
      pin.both (given register mask value whole)
    | none => .and (tidy register mask first) (tidy register mask second)
  | other => other

/-- The condition at the kernel's widths. -/
def Prototype.narrow (prototype : Prototype) (abi : Abi) (condition : Condition) : Condition :=
  let narrowed := prototype.narrowEach abi condition
  if narrowed.size = condition.size then narrowed
  else tidy prototype.command prototype.commandMask.toUInt64 narrowed

/-- The registers and constants of the comparisons in which the constant is no value of the
parameter. It only explains. -/
def Prototype.misfits (prototype : Prototype) (abi : Abi) (found : List (Fin 6 × UInt64)) :
    Condition → List (Fin 6 × UInt64)
  | .compare relation signed (.argument index type mask) (.constant constant)
  | .compare relation signed (.constant constant) (.argument index type mask) =>
    let read := (prototype.parameter index).type
    if cuts abi read type && !(signed && isOrder relation) && !fits abi read type mask constant then
      (index, constant) :: found
    else found
  | .not inner => misfits prototype abi found inner
  | .and first second | .or first second =>
    misfits prototype abi (misfits prototype abi found second) first
  | _ => found

end Elaborate

end Surety
