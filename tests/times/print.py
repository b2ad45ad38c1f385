from datetime import datetime, timedelta, timezone
from email.utils import format_datetime, formatdate
from zoneinfo import ZoneInfo

for zone in "UTC", "Asia/Kolkata", "America/St_Johns":
    for micros in 0, 250000:
        time = datetime.fromtimestamp(1803936615, ZoneInfo(zone)).replace(microsecond=micros)
        exact, whole = f"instant {1803936615000000 + micros}", "instant 1803936615000000"
        shown = int(time.replace(tzinfo=timezone.utc).timestamp()) * 1000000
        print(exact, time, sep="\t")
        print(exact, time.isoformat(), sep="\t")
        print(exact, time.strftime("%Y-%m-%d %H:%M:%S.%f %z"), sep="\t")
        print(whole, format_datetime(time), sep="\t")
        print(f"local {shown + micros}", time.replace(tzinfo=None), sep="\t")
        print(f"local {shown}", time.ctime(), sep="\t")
    print("*needs a time of day*", time.date(), sep="\t")
    print("*write @1803936615.25", time.timestamp(), sep="\t")
    print("*order of day, month and year*", time.strftime("%x %X"), sep="\t")
print(whole, formatdate(1803936615), sep="\t")
print(whole, formatdate(1803936615, usegmt=True), sep="\t")
print(f"local {shown + micros}", str(time)[:23].replace(".", ","), sep="\t")  # as in logging

for delay in timedelta(days=1), timedelta(days=2, hours=3, microseconds=5), timedelta(weeks=3):
    print(f"delay {delay // timedelta(microseconds=1)}", delay, sep="\t")
print("*could be a delay or a time of day; write 30m *", timedelta(minutes=30), sep="\t")
print("*negative*", timedelta(seconds=-5), sep="\t")
print("*has no unit; write 90.0s*", timedelta(seconds=90).total_seconds(), sep="\t")
