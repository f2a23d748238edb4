; A program for qemu-arm that does what qemu_board.py tells it, in messages of four words.

; push {r7, lr}; mov r7, r3; svc 0; pop {r7, pc}
@system_call = internal constant [4 x i16] [i16 u0xB580, i16 u0x461F, i16 u0xDF00, i16 u0xBD80], align 4

; The linker expects these of a native module.
@functions = global ptr null
@qstrs = global ptr null

; Read (call 3) from standard input, or write (call 4) to standard output. Exits at their end.
define internal void @transfer(i32 %call, ptr %start, i32 %size) {
begin:
  %file = sub i32 %call, 3
  %thumb = getelementptr i8, ptr @system_call, i32 1
  br label %more
more:
  %at = phi ptr [%start, %begin], [%next, %moved]
  %left = phi i32 [%size, %begin], [%rest, %moved]
  %count = call i32 %thumb(i32 %file, ptr %at, i32 %left, i32 %call)
  %is_end = icmp sle i32 %count, 0
  br i1 %is_end, label %exit, label %moved
exit:
  call i32 %thumb(i32 0, ptr null, i32 0, i32 1)
  unreachable
moved:
  %next = getelementptr i8, ptr %at, i32 %count
  %rest = sub i32 %left, %count
  %is_done = icmp eq i32 %rest, 0
  br i1 %is_done, label %done, label %more
done:
  ret void
}

; Report four words, and then obey until told to return: 0 return, 1 call, 3 poke, 4 peek.
define i32 @import(i32 %a, i32 %b, i32 %c, i32 %entry) {
begin:
  %message = alloca [4 x i32]
  %at1 = getelementptr i32, ptr %message, i32 1
  %at2 = getelementptr i32, ptr %message, i32 2
  %at3 = getelementptr i32, ptr %message, i32 3
  store i32 %entry, ptr %message
  store i32 %a, ptr %at1
  store i32 %b, ptr %at2
  store i32 %c, ptr %at3
  br label %report
report:
  call void @transfer(i32 4, ptr %message, i32 16)
  br label %listen
listen:
  call void @transfer(i32 3, ptr %message, i32 16)
  %order = load i32, ptr %message
  %first = load i32, ptr %at1
  %second = load i32, ptr %at2
  %third = load i32, ptr %at3
  %address = inttoptr i32 %first to ptr
  switch i32 %order, label %move [i32 0, label %return  i32 1, label %call]
return:
  ret i32 %first
call:
  %result = call i32 %address(i32 %second, i32 %third)
  store i32 -1, ptr %message
  store i32 %result, ptr %at1
  br label %report
move:
  call void @transfer(i32 %order, ptr %address, i32 %second)
  br label %listen
}
