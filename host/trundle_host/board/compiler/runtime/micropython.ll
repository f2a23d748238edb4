; MicroPython as the interpreter, through mp_fun_table: its interface for native modules, which is
; fixed for each version of the .mpy format. The numbers given to @entry are places in that table.
;
; An exception unwinds compiled code as it does any C function, so nothing checks for one.

; The loader adds the addresses of its tables to these two.
@functions = global ptr null
@qstrs = global ptr null

@array_types = internal global [2 x ptr] zeroinitializer  ; of a bytearray, and of an array
@console = internal global ptr null
@console_protocol = internal global ptr null

; Built-in functions: a type, the least and the most arguments, and the code.
@enter_object = internal global {ptr, i32, ptr} {ptr null, i32 u0x40014, ptr @enter_from_python}
@open_object = internal global {ptr, i32, ptr} {ptr null, i32 u0x20002, ptr @open_console}
@any_object = internal global {ptr, i32, ptr} {ptr null, i32 0, ptr @console_any}
@writable_object = internal global {ptr, i32, ptr} {ptr null, i32 0, ptr @console_writable}
@read_object = internal global {ptr, i32, ptr} {ptr null, i32 u0x40004, ptr @console_readinto}

; The module's body. The names that it defines are the last seven of the table.
define ptr @import() #0 {
  call void @export(i32 $last_name, i32 6, ptr @timer_handler_object)
  call void @export(i32 $last_name, i32 5, ptr @raise_failure_object)
  call void @export(i32 $last_name, i32 4, ptr @enter_object)
  call void @export(i32 $last_name, i32 3, ptr @open_object)
  call void @export(i32 $last_name, i32 2, ptr @any_object)
  call void @export(i32 $last_name, i32 1, ptr @writable_object)
  call void @export(i32 $last_name, i32 0, ptr @read_object)
  %none = call ptr @entry(i32 0)
  ret ptr %none
}

define internal void @export(i32 %last, i32 %before, ptr %function) #0 {
  %type = call ptr @entry(i32 81)  ; type_fun_builtin_var
  store ptr %type, ptr %function
  %number = sub i32 %last, %before
  %qstr = call i32 @qstr(i32 %number)
  %store_global = call ptr @entry(i32 13)
  call void %store_global(i32 %qstr, ptr %function)
  ret void
}

define internal ptr @entry(i32 %index) alwaysinline #0 {
  %table = load ptr, ptr @functions
  %place = getelementptr ptr, ptr %table, i32 %index
  %entry = load ptr, ptr %place
  ret ptr %entry
}

define internal i32 @qstr(i32 %number) #0 {
  %table = load ptr, ptr @qstrs
  %place = getelementptr i16, ptr %table, i32 %number
  %half = load i16, ptr %place
  %qstr = zext i16 %half to i32
  ret i32 %qstr
}

define internal ptr @name(i32 %number) #0 {
  %qstr = call i32 @qstr(i32 %number)
  %shifted = shl i32 %qstr, 3
  %tagged = or i32 %shifted, 2
  %object = inttoptr i32 %tagged to ptr
  ret ptr %object
}

; None becomes null, and False and True become 0 and 1.
define internal ptr @from_python(ptr %object) #0 {
  %none = call ptr @entry(i32 0)
  %false = call ptr @entry(i32 1)
  %true = call ptr @entry(i32 2)
  %is_none = icmp eq ptr %object, %none
  %is_false = icmp eq ptr %object, %false
  %is_true = icmp eq ptr %object, %true
  %a = select i1 %is_none, ptr null, ptr %object
  %b = select i1 %is_false, ptr inttoptr (i32 1 to ptr), ptr %a
  %c = select i1 %is_true, ptr inttoptr (i32 3 to ptr), ptr %b
  ret ptr %c
}

define internal ptr @to_python(ptr %object) #0 {
  %none = call ptr @entry(i32 0)
  %is_none = icmp eq ptr %object, null
  %result = select i1 %is_none, ptr %none, ptr %object
  ret ptr %result
}

define internal ptr @enter_from_python(i32 %count, ptr %arguments) #0 {
start:
  %words = alloca [10 x ptr]
  br label %convert
convert:
  %index = phi i32 [0, %start], [%next, %convert]
  %from = getelementptr ptr, ptr %arguments, i32 %index
  %to = getelementptr ptr, ptr %words, i32 %index
  %given = load ptr, ptr %from
  %word = call ptr @from_python(ptr %given)
  store ptr %word, ptr %to
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %convert, label %call
call:
  %first = load ptr, ptr %words
  %is_attach = icmp eq ptr %first, inttoptr (i32 1 to ptr)
  br i1 %is_attach, label %attach, label %enter
attach:  ; after the bridge come the two types
  %types = getelementptr ptr, ptr %words, i32 2
  %both = load [2 x ptr], ptr %types
  store [2 x ptr] %both, ptr @array_types
  br label %enter
enter:
  %result = call ptr @enter(ptr %words)
  %object = call ptr @to_python(ptr %result)
  ret ptr %object
}

define internal i1 @failed() alwaysinline #0 {
  ret i1 false
}

define internal void @raised() alwaysinline #0 {
  unreachable
}

; The collector scans every block for pointers, so it frees compiled objects like any others.
define internal ptr @allocate(i32 %size) noinline #0 {
  %realloc = call ptr @entry(i32 52)
  %memory = call ptr %realloc(ptr null, i32 %size, i32 1)
  %is_full = icmp eq ptr %memory, null
  br i1 %is_full, label %full, label %clear
full:
  call ptr @ask(i32 3, i32 0, ptr null, ptr null)
  unreachable
clear:
  %memset = call ptr @entry(i32 50)
  call ptr %memset(ptr %memory, i32 0, i32 %size)
  ret ptr %memory
}

define internal ptr @attribute(ptr %owner, i32 %name) noinline #0 {
  %object = call ptr @to_python(ptr %owner)
  %qstr = call i32 @qstr(i32 %name)
  %load_attr = call ptr @entry(i32 9)
  %found = call ptr %load_attr(ptr %object, i32 %qstr)
  %result = call ptr @from_python(ptr %found)
  ret ptr %result
}

define internal ptr @invoke(ptr %target, i32 %name, i32 %count, ptr %slots) noinline #0 {
start:
  %object = call ptr @to_python(ptr %target)
  %self_at = getelementptr ptr, ptr %slots, i32 1
  br label %test
test:
  %left = phi i32 [%count, %start], [%fewer, %convert]
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %choose, label %convert
convert:
  %place = getelementptr ptr, ptr %self_at, i32 %left
  %word = load ptr, ptr %place
  %argument = call ptr @to_python(ptr %word)
  store ptr %argument, ptr %place
  %fewer = sub i32 %left, 1
  br label %test
choose:
  %is_method = icmp sge i32 %name, 0
  br i1 %is_method, label %method, label %function
method:
  %qstr = call i32 @qstr(i32 %name)
  %load_method = call ptr @entry(i32 10)
  call void %load_method(ptr %object, i32 %qstr, ptr %slots)
  br label %call
function:
  store ptr %object, ptr %slots
  store ptr null, ptr %self_at
  br label %call
call:
  %call_method = call ptr @entry(i32 28)
  %returned = call ptr %call_method(i32 %count, i32 0, ptr %slots)
  %result = call ptr @from_python(ptr %returned)
  ret ptr %result
}

; Fill in the rest of an mp_obj_array_t: its type, its typecode and where its items are.
define internal ptr @box_array(ptr %array, i32 %typecode) noinline #0 {
  %is_none = icmp eq ptr %array, null
  br i1 %is_none, label %done, label %label
label:
  %is_array = icmp ne i32 %typecode, 66  ; "B"
  %which = zext i1 %is_array to i32
  %type_at = getelementptr ptr, ptr @array_types, i32 %which
  %type = load ptr, ptr %type_at
  %code = select i1 %is_array, i32 %typecode, i32 1  ; BYTEARRAY_TYPECODE
  %code_at = getelementptr i32, ptr %array, i32 1
  %items_at = getelementptr i32, ptr %array, i32 3
  %items = getelementptr i32, ptr %array, i32 4
  store ptr %type, ptr %array
  store i32 %code, ptr %code_at
  store ptr %items, ptr %items_at
  br label %done
done:
  ret ptr %array
}

; `any`, `writable` and `readinto` of trundle.board.Console. It polls before single bytes, which
; the interpreter does too slowly. A stream's protocol is its read, write and ioctl.
define internal ptr @open_console(i32 %count, ptr %arguments) #0 {
  %stream = load ptr, ptr %arguments
  %get_stream = call ptr @entry(i32 66)
  %protocol = call ptr %get_stream(ptr %stream, i32 5)  ; it must have read and ioctl
  store ptr %stream, ptr @console
  store ptr %protocol, ptr @console_protocol
  ret ptr %stream
}

; `event` is 1 for reading, and 4 for writing.
define internal i1 @is_ready(i32 %event) #0 {
  %error = alloca i32
  %stream = load ptr, ptr @console
  %protocol = load ptr, ptr @console_protocol
  %ioctl_at = getelementptr ptr, ptr %protocol, i32 2
  %ioctl = load ptr, ptr %ioctl_at
  %events = call i32 %ioctl(ptr %stream, i32 3, i32 %event, ptr %error)  ; MP_STREAM_POLL
  %is_ready = icmp eq i32 %events, %event
  ret i1 %is_ready
}

define internal ptr @console_writable() #0 {
  %is_writable = call i1 @is_ready(i32 4)
  %number = zext i1 %is_writable to i32
  %result = call ptr @box_int(i32 %number)
  ret ptr %result
}

; The poll may have met a Ctrl-C. What follows one is for the REPL, and must not be read here.
define internal ptr @console_any() #0 {
  %is_readable = call i1 @is_ready(i32 1)
  br i1 %is_readable, label %check, label %answer
check:
  call ptr @ask(i32 4, i32 0, ptr null, ptr null)
  br label %answer
answer:
  %most = select i1 %is_readable, i32 64, i32 0  ; a USB packet
  %result = call ptr @box_int(i32 %most)
  ret ptr %result
}

define internal ptr @console_readinto(i32 %given, ptr %arguments) #0 {
start:
  %info = alloca {ptr, i32, i32}
  %error = alloca i32
  %buffer = load ptr, ptr %arguments
  %get_buffer = call ptr @entry(i32 65)
  call i1 %get_buffer(ptr %buffer, ptr %info, i32 6)  ; for writing, or it raises
  %bytes = load ptr, ptr %info
  %length_at = getelementptr i32, ptr %info, i32 1
  %length = load i32, ptr %length_at
  %size_at = getelementptr ptr, ptr %arguments, i32 1
  %boxed_size = load ptr, ptr %size_at
  %size = call i32 @small(ptr %boxed_size)
  br label %test
test:
  %count = phi i32 [0, %start], [%more, %read]
  %is_wanted = icmp slt i32 %count, %size
  %has_room = icmp slt i32 %count, %length
  %goes_on = and i1 %is_wanted, %has_room
  br i1 %goes_on, label %poll, label %done
poll:
  %is_readable = call i1 @is_ready(i32 1)
  br i1 %is_readable, label %read, label %done
read:
  %stream = load ptr, ptr @console
  %protocol = load ptr, ptr @console_protocol
  %read_function = load ptr, ptr %protocol
  %place = getelementptr i8, ptr %bytes, i32 %count
  call i32 %read_function(ptr %stream, ptr %place, i32 1, ptr %error)
  %more = add i32 %count, 1
  br label %test
done:
  %result = call ptr @box_int(i32 %count)
  ret ptr %result
}
