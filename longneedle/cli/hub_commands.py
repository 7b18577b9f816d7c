"""Commands that publish datasets, and install or publish the `evaluate` modules."""

import logging
from argparse import Namespace


def push(args: Namespace) -> None:
    """Release a dataset folder on the Hub, under a version's tag."""
    import longneedle

    result = longneedle.push_to_hub(
        args.folder,
        args.repo_id,
        version=args.version,
        private=args.private,
        dry_run=args.dry_run,
        allow_restricted=args.allow_restricted,
    )
    for path, size in result["sizes"].items():
        line = f"upload {path}"
        if args.dry_run:
            line += f" ({size:,} bytes)"
        print(line)
    for path in result["delete"]:
        print(f"delete {path}")
    if args.dry_run:
        megabytes = sum(result["sizes"].values()) / 1e6
        access = "private" if result["private"] else "public"
        print(f"{megabytes:,.1f} MB to {result['url']}, {access}, licence {result['licence']}")
    print(f"{args.repo_id} {result['tag']}: {result['status']}")
    if result["status"] == "released":
        namespace = args.repo_id.partition("/")[0]
        logging.getLogger("longneedle").warning(
            f"The card's code loads its metrics from {namespace}. If they are not there yet, or "
            f"longneedle is newer than they are, run: longneedle metrics push {namespace}"
        )


def install_metrics(args: Namespace) -> None:
    """Make `evaluate.load("contains_all")` and the others work, offline too."""
    from longneedle import scoring
    from longneedle.store import installed_metrics

    print(f"Installed {', '.join(scoring.__all__)} in {installed_metrics.install_metrics()}")


def push_metrics(args: Namespace) -> None:
    """Publish the modules as Spaces, for `evaluate.load("NAMESPACE/contains_all")`."""
    from longneedle.store import spaces

    print(*spaces.push_metrics(args.namespace), sep="\n")
